import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { isObject } from '../../input/json.ts'
import { formatCount } from '../../text/format.ts'

const FIRST_LENGTH = 3000
/** A browser lays out about this much text in a second. */
const STEP_LENGTH = 300_000
const MAX_DEPTH = 5
const MAX_FIELDS = 100
const LINE_LENGTH = 200

/** What an agent or a task wrote, as text and nothing else. A long one is shown a step at a time. */
export function Text({ text, code, whole }: { text: string; code?: boolean; whole?: boolean }): VNode {
  const [length, setLength] = useState(whole ? STEP_LENGTH : FIRST_LENGTH)
  return (
    <div class={code ? 'text code' : 'text'}>
      {text.slice(0, length)}
      {text.length > length && (
        <button type="button" class="more" onClick={() => setLength(length + STEP_LENGTH)}>
          Show more ({formatCount(text.length - length)} characters left)
        </button>
      )}
    </div>
  )
}

/** Any JSON, with its strings as they read rather than as they are escaped. */
export function Value({ value, depth = 0 }: { value: unknown; depth?: number }): VNode {
  if (typeof value === 'string') return <Text text={value} code />
  const nests = isObject(value) || (Array.isArray(value) && value.some((item) => typeof item === 'object'))
  const fields = nests ? Object.entries(value).filter(([, item]) => item !== undefined) : []
  if (fields.length === 0 || fields.length > MAX_FIELDS || depth === MAX_DEPTH)
    return <Text text={JSON.stringify(value, null, nests ? 2 : 0) ?? ''} code />
  return (
    <dl class="value">
      {fields.map(([key, item]) => (
        <div key={key}>
          <dt>{key}</dt>
          <dd>
            <Value value={item} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  )
}

/** The start of a value, for a row of one line. */
export function gist(value: unknown): string {
  const parts = (isObject(value) ? Object.values(value) : [value ?? '']).slice(0, MAX_FIELDS)
  const texts = parts.map((part) => (typeof part === 'string' ? part : JSON.stringify(part)).slice(0, LINE_LENGTH))
  return texts.join('  ').slice(0, LINE_LENGTH)
}
