import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asObjects, asText, isObject } from '../../input/json.ts'
import { type Dialect, type Item, speakerOf } from './dialect.ts'

/** Google's Gemini API. It takes its fields in camel case or snake case, and one object in the place of a list. */
export const gemini: Dialect = {
  history: (body) => [
    ...itemsOf({ ...asObject(body.systemInstruction ?? body.system_instruction), role: 'system' }),
    ...asObjects([body.contents].flat()).flatMap(itemsOf),
  ],
  read(event, reply) {
    const candidate = asObjects(event.candidates).find(({ index }) => !index) ?? {}
    for (const item of itemsOf({ ...asObject(candidate.content), role: 'model' })) {
      if (item.role === 'assistant' || item.role === 'reasoning') reply.say(item.role, item.text)
      else reply.start(item.role, item)
    }
    reply.stopReason = asText(candidate.finishReason ?? asObject(event.promptFeedback).blockReason) ?? reply.stopReason
  },
}

function itemsOf({ role, parts }: JsonObject): Item[] {
  return asObjects([parts].flat()).map((part): Item => {
    const call = part.functionCall ?? part.function_call
    const result = part.functionResponse ?? part.function_response
    if (isObject(call))
      return { role: 'tool_call', id: asText(call.id), name: asText(call.name) ?? '', arguments: call.args }
    if (isObject(result)) {
      const response = asObject(result.response)
      const text = JSON.stringify(response)
      return {
        role: 'tool_result',
        id: asText(result.id),
        name: asText(result.name) ?? '',
        text,
        isError: !!response.error,
      }
    }
    const kind = Object.keys(part).find((key) => !key.startsWith('thought'))
    return { role: part.thought ? 'reasoning' : speakerOf(role), text: asText(part.text) ?? (kind ? `[${kind}]` : '') }
  })
}
