import type { JsonObject } from '../../contracts/json.ts'
import { asObjects, asText } from '../../input/json.ts'
import type { Reply } from './reply.ts'

/** One part of a conversation, whichever API carried it. */
export type Item =
  | { role: 'system' | 'user' | 'assistant' | 'reasoning'; text: string }
  | { role: 'tool_call'; id: string | null; name: string; arguments: unknown }
  | { role: 'tool_result'; id: string | null; name?: string; text: string; isError: boolean }

/** How one API writes a conversation. */
export interface Dialect {
  /** All that a request sends, in order. */
  history(body: JsonObject): Item[]
  /** Adds one event of a stream, or a whole reply. */
  read(event: JsonObject, reply: Reply): void
}

/** The text of a message or a result: a string, or a list of parts. A part that is not text is named by its type. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return asText(content) ?? (content == null ? '' : JSON.stringify(content))
  return asObjects(content)
    .map((part) => asText(part.text ?? part.refusal) ?? `[${asText(part.type) ?? 'part'}]`)
    .join('\n')
}

export function speakerOf(role: unknown): 'system' | 'user' | 'assistant' {
  if (role === 'system' || role === 'developer') return 'system'
  return role === 'assistant' || role === 'model' ? 'assistant' : 'user'
}
