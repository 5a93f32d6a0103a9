import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'
import { type Dialect, type Item, speakerOf, textOf } from './dialect.ts'

const TEXT_DELTA =
  /^response\.(output_text|refusal|reasoning_text|reasoning_summary_text|function_call_arguments|custom_tool_call_input)\.delta$/

/** OpenAI's Responses API. */
export const responses: Dialect = {
  history: ({ instructions, input }) => [
    { role: 'system', text: textOf(instructions) },
    ...asObjects(typeof input === 'string' ? [{ content: input }] : input).flatMap(itemsOf),
  ],
  read(event, reply) {
    const whole = asObject(event.response ?? event)
    const key = event.output_index ?? 0
    // An item comes empty, then in pieces, then whole, and once more in the last event.
    for (const item of itemsOf(asObject(event.item))) reply.replace(key, item)
    if (TEXT_DELTA.test(asText(event.type) ?? '')) {
      if (!reply.get(key)) reply.start(key, { role: 'assistant', text: '' })
      reply.append(key, event.delta)
    }
    for (const [index, output] of asObjects(whole.output).entries()) {
      // The output of `/responses/compact` repeats the user's messages.
      for (const item of itemsOf(output).filter(({ role }) => role !== 'user')) reply.replace(index, item)
    }
    reply.stopReason = asText(asObject(whole.incomplete_details).reason ?? whole.status) ?? reply.stopReason
  },
}

/** Every tool has a type of its own, such as `function_call` or `shell_call`, and its result that type and `_output`. */
function itemsOf(item: JsonObject): Item[] {
  const type = asText(item.type) ?? 'message'
  const id = asText(item.call_id ?? item.id)
  if (type === 'reasoning') return [{ role: 'reasoning', text: textOf(item.content) || textOf(item.summary) }]
  if (type.endsWith('_call')) {
    const given = item.arguments ?? item.input ?? item.action ?? item.operation ?? item.queries ?? item.code
    return [{ role: 'tool_call', id, name: asText(item.name) ?? type.replace(/_call$/, ''), arguments: given }]
  }
  if (type.endsWith('_output')) {
    const text = type === 'shell_call_output' ? JSON.stringify(item.output ?? '') : outputText(item.output)
    return [{ role: 'tool_result', id, text, isError: item.status === 'failed' }]
  }
  return type === 'message' && item.content ? [{ role: speakerOf(item.role), text: textOf(item.content) }] : []
}

/** A screenshot is one part, and not a list. */
function outputText(output: unknown): string {
  return textOf(asObject(output).type ? [output] : output)
}
