import type { ModelChoice, SideModel } from '../contracts/chat.ts'
import type { Context } from '../contracts/context.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { ask } from './ask.ts'
import { openGateway, variablesOf } from './open.ts'
import { sideUpstreamOf } from './providers.ts'

const CALL_SECONDS = 600

/** The context's meter is the one for such calls, and its evidence gets the log. */
export async function openSideModel(
  choice: ModelChoice,
  caller: 'judge' | 'user',
  context: Context,
  log: string,
): Promise<SideModel> {
  const { meter, signal } = context
  const gateway = await openGateway(context, { caller, upstream: sideUpstreamOf(choice, !context.tape), log })
  const requireGoing = (): void => {
    if (signal.aborted) throw new InvalidTrial('cancelled', 'the run was cancelled')
    if (meter.truncation === 'budget')
      throw new InvalidTrial('budget', `the suite's budget ran out before a call of the ${caller}`)
  }
  return {
    async ask(chat) {
      const patience = new AbortController()
      const giveUp = (): void => patience.abort()
      const timer = setTimeout(giveUp, CALL_SECONDS * 1000)
      signal.addEventListener('abort', giveUp)
      const answer = await ask(gateway, chat, patience.signal).finally(() => {
        clearTimeout(timer)
        signal.removeEventListener('abort', giveUp)
      })
      requireGoing()
      if (!patience.signal.aborted) return answer
      return { failure: { status: null, message: `no reply came in ${CALL_SECONDS} s` }, isProviders: true }
    },
    async listen(secrets) {
      const host = await gateway.listen()
      return { host, env: { ...variablesOf(gateway, host, secrets), AEC_MODEL: gateway.traffic.settings.upstream.id } }
    },
    async close() {
      await gateway.close()
      requireGoing()
      return gateway.traffic.blame.error()
    },
  }
}
