import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'
import { type Dialect, type Item, speakerOf, textOf } from './dialect.ts'
import type { Reply } from './reply.ts'

/** OpenAI's Chat Completions API. Of several choices, only the first is read. */
export const chat: Dialect = {
  history: (body) => asObjects(body.messages).flatMap(itemsOf),
  read(event, reply) {
    const choice = asObjects(event.choices).find(({ index }) => !index) ?? {}
    const message = asObject(choice.message ?? choice.delta)
    reply.say('reasoning', message.reasoning_content ?? message.reasoning)
    reply.say('assistant', textOf(message.content ?? message.refusal))
    for (const [position, call] of callsIn(message).entries()) addCall(reply, call, call.index ?? position)
    reply.stopReason = asText(choice.finish_reason) ?? reply.stopReason
  },
}

function itemsOf(message: JsonObject): Item[] {
  const { role, tool_call_id, name } = message
  const text = textOf(message.content)
  if (role === 'tool' || role === 'function')
    return [{ role: 'tool_result', id: asText(tool_call_id), name: asText(name) ?? undefined, text, isError: false }]
  return [{ role: speakerOf(role), text }, ...callsIn(message).map(callOf)]
}

/** `function_call` is the older form, with one call and no id. */
function callsIn(message: JsonObject): JsonObject[] {
  return message.function_call ? [{ function: message.function_call }] : asObjects(message.tool_calls)
}

function callOf(call: JsonObject): Item & { role: 'tool_call' } {
  const { name, arguments: given, input } = asObject(call.function ?? call.custom)
  return { role: 'tool_call', id: asText(call.id) || null, name: asText(name) ?? '', arguments: given ?? input }
}

/** A call's first piece has its id and name. Some servers give every call the index 0, so a new id starts a new call. */
function addCall(reply: Reply, piece: JsonObject, index: unknown): void {
  const call = callOf(piece)
  const open = reply.get(index)
  const isAnother = open?.role === 'tool_call' && call.id !== null && call.name !== '' && call.id !== open.id
  if (open && !isAnother) reply.append(index, call.arguments)
  else reply.start(index, call)
}
