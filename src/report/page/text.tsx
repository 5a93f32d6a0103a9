import Anser from 'anser'
import { createContext, type VNode } from 'preact'
import { useContext, useState } from 'preact/hooks'
import { isObject } from '../../input/json.ts'
import { formatCount } from '../../text/format.ts'

const FIRST_LENGTH = 3000
/** A browser lays out about this much text in a second. */
const STEP_LENGTH = 300_000
const MAX_MARKS = 200
const MAX_DEPTH = 5
const MAX_FIELDS = 100
const LINE_LENGTH = 200

/** What the reader is searching for. */
export const Sought = createContext<RegExp | null>(null)

/** What an agent or a task wrote, as text and nothing else. A long one is shown a step at a time, or from a search's hit. */
export function Text({ text, code, whole }: { text: string; code?: boolean; whole?: boolean }): VNode {
  const [length, setLength] = useState(whole ? STEP_LENGTH : FIRST_LENGTH)
  const [fromStart, setFromStart] = useState(false)
  const sought = useContext(Sought)
  const hit = sought && !fromStart ? text.search(sought) : -1
  const start = hit > length - LINE_LENGTH ? hit - LINE_LENGTH : 0
  const left = text.length - start - length
  return (
    <div class={code ? 'text code' : 'text'}>
      {start > 0 && (
        <button type="button" class="more" onClick={() => setFromStart(true)}>
          Show from the start ({formatCount(start)} characters earlier)
        </button>
      )}
      <Coloured text={text.slice(start, start + length)} />
      {left > 0 && (
        <button type="button" class="more" onClick={() => setLength(length + STEP_LENGTH)}>
          Show more ({formatCount(left)} characters left)
        </button>
      )}
    </div>
  )
}

/** With a terminal's colours. The sixteen usual ones follow the page's theme. */
function Coloured({ text }: { text: string }): VNode {
  if (!text.includes('\x1b')) return <Marked text={text} />
  const runs = Anser.ansiToJson(text, { use_classes: true, remove_empty: true })
  const nameOf = (colour: string | null): string => colour?.replace(/^ansi-(bright-)?/, '') ?? ''
  return (
    <>
      {runs.map(({ content, fg, bg, fg_truecolor, decorations }, index) => (
        <span
          key={index}
          class="ansi"
          data-fg={nameOf(fg)}
          data-bg={nameOf(bg)}
          data-style={decorations.join(' ')}
          style={{ color: ownColour(nameOf(fg), fg_truecolor) }}
        >
          <Marked text={content} />
        </span>
      ))}
    </>
  )
}

/** A colour of the 256, or any by its parts. It is mixed with the page's ink, so that it shows in both themes. */
function ownColour(name: string, parts: string | null): string | undefined {
  const index = /^palette-(\d+)$/.exec(name)?.[1]
  const rgb = index
    ? Anser.ansiToJson(`\x1b[38;5;${index}m.`, { remove_empty: true })[0]?.fg
    : name === 'truecolor' && parts
  return rgb ? `color-mix(in srgb, rgb(${rgb}) 70%, var(--ink))` : undefined
}

/** With the hits of a search marked. */
export function Marked({ text }: { text: string }): VNode {
  const sought = useContext(Sought)
  const parts = sought ? text.split(sought) : [text]
  return (
    <>
      {parts.map((part, index) => (index % 2 === 1 && index < 2 * MAX_MARKS ? <mark key={index}>{part}</mark> : part))}
    </>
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
