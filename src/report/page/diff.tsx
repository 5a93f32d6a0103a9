import { structuredPatch } from 'diff'
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { asText, parseObject } from '../../input/json.ts'
import { Badge, type Tone } from './parts.tsx'
import { Marked, Text } from './text.tsx'

const STEP_LINES = 400
const MAX_LINE_LENGTH = 2000
/** The search for the shortest diff takes the square of this. */
const MAX_EDITS = 1000
const TONES: Record<FileChange['status'], Tone> = { new: 'good', changed: 'warn', deleted: 'bad' }

export interface FileChange {
  path: string
  status: 'new' | 'changed' | 'deleted'
  /** Its hunks as in a unified diff. Null for a file that is not text. */
  lines: string[] | null
}

export function StatusBadge({ status }: Pick<FileChange, 'status'>): VNode {
  return <Badge tone={TONES[status]}>{status}</Badge>
}

/** The files of our own `changes.diff`, which may be cut anywhere. */
export function changesIn(patch: string): FileChange[] {
  return patch
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .map((part) => {
      const [names = '', mode = '', ...rest] = part.replace(/\n$/, '').split('\n')
      const status = mode.startsWith('new file') ? 'new' : mode.startsWith('deleted file') ? 'deleted' : 'changed'
      const start = rest.findIndex((line) => line.startsWith('@@'))
      const isBinary = rest.slice(0, 3).includes('GIT binary patch')
      const modes = mode.startsWith('old mode') ? [`\\ ${mode}, ${rest[0]}`] : []
      return {
        path: pathIn(names),
        status,
        lines: isBinary ? null : [...modes, ...(start < 0 ? [] : rest.slice(start))],
      }
    })
}

/** Both names are the same. Git writes odd bytes of a name in octal, between quotes. */
function pathIn(names: string): string {
  const name = names
    .slice(0, names.length >> 1)
    .replace(/^"(.*)"$/, '$1')
    .slice('a/'.length)
  const bytes = [...name.matchAll(/\\([0-7]{3})|./g)].map(([char, octal]) =>
    octal ? Number.parseInt(octal, 8) : char.charCodeAt(0),
  )
  return new TextDecoder().decode(new Uint8Array(bytes))
}

export function Diff({ lines }: { lines: string[] }): VNode {
  const [most, setMost] = useState(STEP_LINES)
  let [before, after] = [0, 0]
  const rows = lines.slice(0, most).map((line, index) => {
    const [, oldStart, newStart] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? []
    if (oldStart) [before, after] = [Number(oldStart), Number(newStart)]
    const kind = { '+': 'added', '-': 'removed', ' ': 'same' }[line[0] ?? ' '] ?? 'hunk'
    const numbers = [
      kind === 'same' || kind === 'removed' ? before++ : '',
      kind === 'same' || kind === 'added' ? after++ : '',
    ]
    return (
      <div key={index} class={kind} data-before={numbers[0]} data-after={numbers[1]}>
        <span>
          <Marked text={line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line} />
        </span>
      </div>
    )
  })
  return (
    <>
      <div class="diff code">{rows}</div>
      {lines.length > most && (
        <button type="button" class="more" onClick={() => setMost(most + 10 * STEP_LINES)}>
          Show more ({lines.length - most} lines left)
        </button>
      )}
    </>
  )
}

/** A tool's result. The trajectory keeps each of ACP's diffs as a line of JSON. */
export function ToolOutput({ text }: { text: string }): VNode {
  const parts = text.split(/^(\{.*"type":"diff".*\})$/m).filter((part) => part.trim())
  return (
    <>
      {parts.map((part, index) => {
        const change = part.startsWith('{') ? acpChange(part) : null
        if (!change) return <Text key={index} text={part} code />
        return (
          <div key={index}>
            <p>
              <code>
                <Marked text={change.path} />
              </code>{' '}
              <StatusBadge status={change.status} />
            </p>
            <Diff lines={change.lines ?? []} />
          </div>
        )
      })}
    </>
  )
}

function acpChange(json: string): FileChange | null {
  const { type, path, oldText, newText } = parseObject(json) ?? {}
  if (type !== 'diff' || typeof path !== 'string' || typeof newText !== 'string') return null
  const before = asText(oldText) ?? ''
  const patch = structuredPatch('', '', before, newText, undefined, undefined, { context: 3, maxEditLength: MAX_EDITS })
  const marked = (sign: string, text: string): string[] => (text ? text.split('\n').map((line) => sign + line) : [])
  const lines = patch?.hunks.flatMap(({ oldStart, newStart, lines }) => [`@@ -${oldStart} +${newStart} @@`, ...lines])
  return {
    path,
    status: oldText == null ? 'new' : 'changed',
    lines: lines ?? ['@@ -1 +1 @@', ...marked('-', before), ...marked('+', newText)],
  }
}
