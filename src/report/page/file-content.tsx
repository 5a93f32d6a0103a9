import { dsvFormat } from 'd3-dsv'
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { trialPath } from '../../evidence/trial-id.ts'
import { type Evidence, readText, readWhole } from './evidence.ts'
import { formatBytes } from './numbers.ts'
import { Note } from './parts.tsx'
import { isPicture, Picture } from './picture.tsx'
import { Text } from './text.tsx'
import { useAsync } from './use-async.ts'
import type { Pane } from './use-trial.ts'

const STEP_BYTES = 1_000_000
const MAX_ROWS = 500
const MAX_COLUMNS = 100
const MAX_CELL_LENGTH = 500
const KEEP_URL_MS = 60_000

/** A picture, a table or text. HTML is text. */
export function Content({ path, ...pane }: Pane & { path: string }): VNode {
  const [most, setMost] = useState(STEP_BYTES)
  const [asText, setAsText] = useState(false)
  const { evidence } = pane
  const { value, fault } = useAsync(() => readText(evidence, path, most), [evidence, path, most])
  if (!value) return <div>{fault && <Note>{fault}</Note>}</div>
  const { text, read, size } = value
  const isBinary = text.includes('\0')
  const form = isPicture(path) ? 'picture' : /\.[ct]sv$/i.test(path) && !isBinary ? 'table' : 'text'
  const shown = asText ? 'text' : form
  const hasMore = read < size && read === most
  return (
    <div class="content">
      <div class="toolbar">
        <code class="grow">{path}</code>
        {form !== 'text' && !isBinary && (
          <button type="button" onClick={() => setAsText(!asText)}>
            Show as {asText ? form : 'text'}
          </button>
        )}
        {(read >= size || hasMore) && <Download evidence={evidence} path={path} />}
      </div>
      {size === 0 && <p class="hint">This file is empty, or is gone.</p>}
      {size > 0 && shown === 'picture' && <Picture evidence={evidence} path={path} />}
      {shown === 'table' && <Table text={text} />}
      {shown === 'text' && (isBinary ? <p class="hint">This file is not text.</p> : <Text text={text} code whole />)}
      {hasMore && shown === 'text' && !isBinary && (
        <button type="button" class="more" onClick={() => setMost(most + STEP_BYTES)}>
          Read on ({formatBytes(size - read)} left)
        </button>
      )}
      {!hasMore && <Shortfall {...pane} path={path} read={read} size={size} />}
    </div>
  )
}

function Table({ text }: { text: string }): VNode {
  const [first = ''] = text.split('\n', 1)
  const [delimiter = ','] = [',', ';', '\t'].sort((a, b) => first.split(b).length - first.split(a).length)
  const all = dsvFormat(delimiter).parseRows(text)
  const [head = [], ...rows] = all
    .slice(0, MAX_ROWS + 1)
    .map((row) => row.slice(0, MAX_COLUMNS).map((cell) => cell.slice(0, MAX_CELL_LENGTH)))
  return (
    <div class="scrolls">
      <table class="sheet">
        <thead>
          <tr>
            {head.map((cell, column) => (
              <th key={column} scope="col">
                {cell}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {row.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {(all.length > MAX_ROWS + 1 || head.length === MAX_COLUMNS) && (
        <p class="hint">{`These are the first ${rows.length} rows and ${head.length} columns.`}</p>
      )}
    </div>
  )
}

/** Saves bytes of no type. A link to the file itself would have the browser open it, and run it if it is a page. */
export function Download({ evidence, path }: { evidence: Evidence; path: string }): VNode {
  const [fault, setFault] = useState('')
  const name = path.slice(path.lastIndexOf('/') + 1)
  const save = async (): Promise<void> => {
    const blob = await readWhole(evidence, path, 'application/octet-stream')
    if (!blob) throw new Error('the report holds only its start')
    const href = URL.createObjectURL(blob)
    Object.assign(document.createElement('a'), { href, download: name }).click()
    setTimeout(() => URL.revokeObjectURL(href), KEEP_URL_MS)
  }
  return (
    <button type="button" class="download" onClick={() => save().catch((error: Error) => setFault(error.message))}>
      {fault ? `Not saved: ${fault}` : `Download ${path === name ? name : ''}`.trim()}
    </button>
  )
}

/** Says so where the page holds only the start of a file, and offers the ways to the rest. */
export function Shortfall(props: Pane & { path: string; read: number; size: number }): VNode | null {
  const { evidence, path, read, size, onPick } = props
  const [wrong, setWrong] = useState(false)
  if (read >= size || evidence.served) return null
  const pick = (file: File | undefined): void => {
    setWrong(file?.size !== size)
    if (file?.size === size) onPick(path, file)
  }
  return (
    <Note>
      <p>
        With no server, the report holds the first {formatBytes(read)} of {formatBytes(size)}. For all of it, run{' '}
        <code>aec view</code> on this run, or choose <code>{`${trialPath(evidence.id)}/${path}`}</code> here.
      </p>
      <input type="file" aria-label={`Choose ${path}`} onChange={(event) => pick(event.currentTarget.files?.[0])} />
      {wrong && <p>That is another file: its size differs.</p>}
    </Note>
  )
}
