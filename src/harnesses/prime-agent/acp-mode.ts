import type { SessionEnd } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asObjects } from '../../input/json.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { converse } from '../acp/conversation.ts'
import type { Observer, Turn } from '../acp/description.ts'
import { providerErrorOf, Transcript } from '../acp/transcript.ts'
import type { Setup } from '../setup.ts'
import type { Account } from './account.ts'
import type { PrimeLaunch } from './launch.ts'
import { outcomeOf, wasOver } from './outcome.ts'
import { UnsavedTrajectory } from './unsaved.ts'

const META = 'ai.primeintellect.prime-agent'
/** 0.7.0 never says that the work is over. This much silence does, once nothing seems to be at work. */
const QUIET_MS = 2000
/** Used instead where the signs disagree, or Prime may be about to try a failed call again. */
const DOUBTFUL_QUIET_MS = 30_000

/** Runs Prime once with `--mode acp`. It reaches a world from its kernel, so it gets no MCP server for one. */
export function runAcpMode(setup: Setup, { args, env }: PrimeLaunch, account: Account): Promise<SessionEnd> {
  const observer = new PrimeObserver(setup, account)
  return converse(setup, {
    args: ['--mode', 'acp', ...args],
    env,
    hasHelpers: true,
    logs: account.logs,
    provides: setup.session.scene.interactive
      ? ['model', 'thinking', 'skills', 'tools']
      : ['model', 'thinking', 'skills'],
    observer,
  })
}

/** Prime's session files hold more than its ACP messages do: children, usage and errors. */
class PrimeObserver implements Observer {
  readonly #setup: Setup
  readonly #account: Account
  /** Stands in if Prime saves no session. */
  readonly #transcript: Transcript
  readonly #unsaved: UnsavedTrajectory
  #quiescence: 'expected' | 'reached' | null = null
  /** True if the root's last word was not an answer. */
  #midTask = false
  /** True after a compaction that failed or was skipped, from which 0.7.0 may never resume. */
  #stalled = false
  /** When, by the trial's clock, the sessions' files were first found to hold so many messages. */
  #lastSeen = { messages: 0, at: 0 }

  constructor(setup: Setup, account: Account) {
    this.#setup = setup
    this.#account = account
    this.#unsaved = new UnsavedTrajectory(account.tree)
    this.#transcript = new Transcript(setup, (entry) => this.#unsaved.add(entry))
  }

  prompted(text: string): void {
    this.#transcript.prompted(text)
  }

  update(update: JsonObject): void {
    this.#transcript.update(update)
    if (update.sessionUpdate === 'agent_message_chunk') this.#midTask = false
    if (update.sessionUpdate === 'tool_call') this.#midTask = true
    const meta = asObject(asObject(update._meta)[META])
    for (const child of asObjects(meta.subagents)) this.#account.noteChild(child)
    if (update.sessionUpdate !== 'session_info_update') this.#stalled = false
    if ('compaction' in meta) {
      this.#account.compacted = true
      this.#stalled = !asObject(meta.compaction).summary
    }
    if ('refinement' in meta) this.#account.noteRefinement()
    if (meta.terminalQuiescenceExpected) this.#quiescence = 'expected'
    if (meta.phase === 'terminalQuiescence') this.#quiescence = 'reached'
  }

  answer(): string | null {
    return this.#transcript.answer()
  }

  working(): boolean {
    return (
      this.#transcript.working() ||
      this.#account.children().some(({ active, awaiting }) => active && awaiting === 'tool')
    )
  }

  settled(silence: number): boolean {
    if (this.#quiescence) return this.#quiescence === 'reached'
    const { tree, compacted } = this.#account
    const children = this.#account.children()
    if (children.length === 0 && !compacted) return true
    const root = tree.root?.progress
    if ((root?.awaiting && !this.#stalled) || this.#transcript.working()) return false
    if (children.some(({ active, awaiting, stopReason }) => awaiting || (active && !stopReason))) return false
    const doubtful = this.#midTask || root?.stopReason === 'error' || children.some(({ active }) => active)
    const { elapsedMs } = this.#setup.context.meter
    if (tree.messagesSeen > this.#lastSeen.messages) this.#lastSeen = { messages: tree.messagesSeen, at: elapsedMs }
    return Math.min(silence, elapsedMs - this.#lastSeen.at) >= (doubtful ? DOUBTFUL_QUIET_MS : QUIET_MS)
  }

  async finish(turn: Turn): Promise<SessionEnd> {
    const { evidence } = this.#setup.context
    await this.#account.close()
    const { tree } = this.#account
    if (!tree.root?.header) {
      const plain = await this.#transcript.finish(turn)
      this.#unsaved.write(evidence)
      return { ...plain, sessions: [...plain.sessions, ...tree.records()] }
    }
    const { header, progress } = tree.root
    if (turn.trouble) evidence.trace({ session_id: header.id, role: 'error', content: turn.trouble })
    const end = {
      finalText: progress.finalText,
      completion: turn.stopReason,
      providerError: providerErrorOf(turn),
      exitCode: turn.exitCode,
      sessions: tree.records(),
    }
    if (turn.interrupted) {
      const over = wasOver(progress, this.#account, this.#setup.agent)
      return { ...end, completion: over ? 'end_turn' : turn.stopReason && 'cancelled' }
    }
    if (turn.error && !end.providerError && progress.stopReason === null) {
      const message = `Prime Agent failed before its first model call: ${turn.error.message}`
      throw new InvalidTrial('start_failed', message, end)
    }
    // Turns that no prompt asked for can follow `end_turn`, and can fail.
    const filesDecide =
      turn.stopReason === 'end_turn'
        ? progress.ownStopReason !== null
        : turn.error && progress.ownStopReason === 'error'
    return filesDecide ? { ...end, ...outcomeOf(progress, this.#account) } : end
  }
}
