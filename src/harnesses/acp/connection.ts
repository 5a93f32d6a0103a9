import type { AnyMessage, ClientConnection, RequestPermissionResponse } from '@agentclientprotocol/sdk'
import type { Meter } from '../../contracts/context.ts'
import type { Program } from '../../contracts/isolation.ts'
import type { JsonObject } from '../../contracts/json.ts'
import { MAX_LINE_BYTES } from '../../files/line-splitter.ts'
import { messageOf } from '../../input/errors.ts'
import { asObject, asObjects } from '../../input/json.ts'
import { eachLine, trailingObject } from '../json-lines.ts'
import type { WireLog } from './wire-log.ts'

export interface Connection {
  agent: ClientConnection['agent']
  /** Settles when the agent's stdout has ended, and all of it has been handled. */
  drained: Promise<void>
  /** Milliseconds since the last message in either direction, by the trial's clock. */
  silence(): number
  /** How many times the agent has said, thought or done something. */
  activity(): number
}

/**
 * Joins the SDK's client to a program, and logs both directions. The framing is ours because the SDK's own loses the
 * reply that follows stray text, drops updates of kinds it does not know, and ends the connection at a long line.
 */
export async function connect(
  program: Program,
  wire: WireLog,
  meter: Meter,
  onUpdate: (update: JsonObject) => void,
): Promise<Connection> {
  const { client } = await import('@agentclientprotocol/sdk')
  let last = meter.elapsedMs
  const record = (from: 'client' | 'agent', what: JsonObject): void => {
    if (what.message) last = meter.elapsedMs
    wire.add(from, what)
  }
  const pending = new Set<unknown>()
  let root: unknown
  let activity = 0
  const incoming = new TransformStream<AnyMessage, AnyMessage>()
  const toClient = incoming.writable.getWriter()

  const dispatch = (message: JsonObject): void => {
    record('agent', { message })
    const { update, toolCall, sessionId } = asObject(message.params)
    if (toolCall || /^(agent|tool)_/.test(String(asObject(update).sessionUpdate))) activity++
    // What a subagent says and does under an id of its own is not the root's.
    const report = root && sessionId && sessionId !== root ? () => {} : onUpdate
    // Some agents announce a call only here. Its content is what a person would be asked to approve, and no result.
    if (message.method === 'session/request_permission')
      report({ ...asObject(toolCall), sessionUpdate: 'tool_call', content: null })
    if (message.method === 'session/update') report(asObject(update))
    else if ('method' in message ? 'id' in message : pending.delete(message.id)) {
      toClient.write(message as AnyMessage).catch(() => {})
    }
  }
  const receive = (line: string | null): void => {
    const found = trailingObject(line ?? '')
    if (found?.value.jsonrpc === '2.0') {
      if (found.stray.trim()) record('agent', { text: found.stray })
      dispatch(found.value)
    } else record('agent', line === null ? { dropped: `a line of more than ${MAX_LINE_BYTES} bytes` } : { text: line })
  }
  // A write to an agent that has gone fails; its exit says why.
  program.stdin.on('error', () => {})
  const writable = new WritableStream<AnyMessage>({
    write(message) {
      if ('method' in message && 'id' in message) pending.add(message.id)
      if ('method' in message) root ??= asObject(message.params).sessionId
      record('client', { message })
      if (program.stdin.writable) program.stdin.write(`${JSON.stringify(message)}\n`)
    },
  })
  const { agent } = client({ name: 'vitest-aec' })
    .onRequest('session/request_permission', asObject, ({ params }) => permit(params))
    .connect({ readable: incoming.readable, writable })
  const drained = eachLine(program.stdout, receive).finally(() => toClient.close().catch(() => {}))
  return { agent, drained, silence: () => meter.elapsedMs - last, activity: () => activity }
}

/** An agent's error in words. Its message is often just "Internal error", with the cause in `data`. */
export function describeError(error: unknown): string {
  const { data } = asObject(error)
  const cause = asObject(data).details ?? data
  if (cause == null) return messageOf(error)
  return `${messageOf(error)}: ${typeof cause === 'string' ? cause : JSON.stringify(cause)}`
}

/** The box is what confines an agent, so every request is granted. Ids differ between agents; kinds do not. */
function permit(request: JsonObject): RequestPermissionResponse {
  const options = asObjects(request.options)
  const option =
    options.find(({ kind }) => kind === 'allow_once') ?? options.find(({ kind }) => kind === 'allow_always')
  return { outcome: option ? { outcome: 'selected', optionId: String(option.optionId) } : { outcome: 'cancelled' } }
}
