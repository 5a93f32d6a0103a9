import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'
import { type Dialect, type Item, speakerOf, textOf } from './dialect.ts'

/** Anthropic's Messages API. */
export const messages: Dialect = {
  history: (body) => [
    { role: 'system', text: textOf(body.system) },
    ...asObjects(body.messages).flatMap(({ role, content }) => {
      const blocks = typeof content === 'string' ? [{ text: content }] : asObjects(content)
      return blocks.map((block) => itemOf(block, speakerOf(role)))
    }),
  ],
  read(event, reply) {
    const delta = asObject(event.delta)
    for (const [index, block] of asObjects(event.content).entries()) reply.start(index, itemOf(block, 'assistant'))
    if (event.content_block) reply.start(event.index, itemOf(asObject(event.content_block), 'assistant'))
    reply.append(event.index, delta.text ?? delta.thinking ?? delta.partial_json)
    reply.stopReason = asText(event.stop_reason ?? delta.stop_reason) ?? reply.stopReason
  },
}

/** The tools that the provider runs have types such as `server_tool_use` and `web_search_tool_result`. */
function itemOf(block: JsonObject, speaker: 'system' | 'user' | 'assistant'): Item {
  const type = asText(block.type) ?? ''
  if (type.endsWith('thinking')) return { role: 'reasoning', text: asText(block.thinking) ?? '' }
  if (type.endsWith('tool_use'))
    return { role: 'tool_call', id: asText(block.id), name: asText(block.name) ?? '', arguments: block.input }
  if (type.endsWith('tool_result'))
    return {
      role: 'tool_result',
      id: asText(block.tool_use_id),
      text: textOf(block.content),
      isError: !!block.is_error,
    }
  return { role: speaker, text: textOf([block]) }
}
