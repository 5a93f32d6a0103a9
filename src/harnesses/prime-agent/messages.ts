import type { JsonObject } from '../../contracts/json.ts'
import type { Spend } from '../../contracts/record.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { asAmount, asObject, asObjects, asText } from '../../input/json.ts'

/** The message that an entry of a session file holds, in the form that the event stream gives it. */
export function messageIn(entry: JsonObject): JsonObject | null {
  if (entry.type === 'message') return asObject(entry.message)
  if (entry.type === 'custom_message') return { ...entry, role: 'custom' }
  return entry.type === 'compaction' ? { role: 'custom', content: `Compacted to:\n${asText(entry.summary)}` } : null
}

/** True for what one agent sends another: a task, a reply, or Prime's notice that a child has ended. */
export function isBetweenAgents({ customType }: JsonObject): boolean {
  return customType === 'agent_message' || customType === 'rlm_child_terminal_notice'
}

export function textOf({ content }: JsonObject): string {
  return (
    asText(content) ??
    asObjects(content)
      .flatMap((block) => asText(block.text) ?? [])
      .join('\n')
  )
}

/** What an assistant message cost, or null if the provider never answered. */
export function spendOf(message: JsonObject): Spend | null {
  const usage = asObject(message.usage)
  const tokens = {
    input_tokens: asAmount(usage.input),
    output_tokens: asAmount(usage.output),
    cache_read_tokens: asAmount(usage.cacheRead),
    cache_write_tokens: asAmount(usage.cacheWrite),
  }
  if (!Object.values(tokens).some(Boolean) && failed(message)) return null
  // Prime prices a model that it has no price for at 0.
  return { model_calls: 1, ...tokens, cost_usd: asAmount(asObject(usage.cost).total) || null }
}

export function failed({ stopReason }: JsonObject): boolean {
  return stopReason === 'error' || stopReason === 'aborted'
}

export function* trajectoryOf(message: JsonObject, session_id: string, timestamp?: string): Generator<TrajectoryEntry> {
  const at = { session_id, timestamp }
  const details = asObject(message.details)
  if (message.role === 'assistant') yield* responseOf(message, at)
  else if (message.role === 'user') yield { ...at, role: 'user', content: textOf(message) }
  else if (message.role === 'toolResult') {
    // A Python exception leaves `isError` false.
    const is_error = message.isError === true || details.status === 'error'
    yield {
      ...at,
      role: 'tool_result',
      tool_call_id: asText(message.toolCallId) ?? '',
      content: textOf(message),
      is_error,
    }
  } else if (isBetweenAgents(message)) {
    const from_session_id = asText(asObject(details.from).sessionId)
    yield { ...at, role: 'agent_message', from_session_id, content: asText(details.message) ?? textOf(message) }
  } else if (textOf(message)) yield { ...at, role: 'system', content: textOf(message) }
}

function* responseOf(message: JsonObject, at: { session_id: string; timestamp?: string }): Generator<TrajectoryEntry> {
  const model = asText(message.responseModel) ?? asText(message.model)
  yield {
    ...at,
    role: 'model_response',
    model,
    usage: spendOf(message),
    stop_reason: asText(message.stopReason) ?? undefined,
  }
  for (const block of asObjects(message.content)) {
    const content = asText(block.text) ?? asText(block.thinking)
    if (block.type === 'toolCall') {
      const call = { tool_call_id: asText(block.id) ?? '', tool_name: asText(block.name) ?? '' }
      yield { ...at, role: 'tool_call', ...call, arguments: block.arguments ?? null }
    } else if (content) yield { ...at, role: block.type === 'thinking' ? 'reasoning' : 'assistant', content }
  }
  if (failed(message))
    yield { ...at, role: 'error', content: asText(message.errorMessage) ?? String(message.stopReason) }
}
