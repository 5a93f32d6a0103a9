import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { trialPath } from '../../evidence/trial-id.ts'
import { readText } from './evidence.ts'
import { formatBytes } from './numbers.ts'
import { Note } from './parts.tsx'
import { hrefWith } from './route.ts'
import { Text } from './text.tsx'
import type { Pane } from './trial.tsx'
import { useAsync } from './use-async.ts'

const STEP_BYTES = 1_000_000

/** The agent's output, and the logs. */
export function Files(pane: Pane): VNode {
  const { artefacts = [], cuts = [], frozen } = pane.evidence.record ?? {}
  const files = (['output', 'log'] as const).flatMap((kind) => artefacts.filter(({ role }) => role === kind))
  const key = `file${pane.side}`
  const chosen = files.find(({ path }) => path === pane.route[key]) ?? files[0]
  return (
    <section class="card" aria-label="Files">
      {chosen ? (
        <div class="files">
          <nav aria-label="Files">
            {files.map(({ path, bytes }) => (
              <a key={path} href={hrefWith({ [key]: path })} aria-current={path === chosen.path ? 'page' : undefined}>
                <span>{path}</span> <span class="dim">{formatBytes(bytes)}</span>
              </a>
            ))}
          </nav>
          <Content key={chosen.path} {...pane} path={chosen.path} />
        </div>
      ) : (
        <p class="hint">The trial left no output and no logs.</p>
      )}
      {frozen?.deleted[0] && <Text text={`Deleted: ${frozen.deleted.join(', ')}`} />}
      {cuts.length > 0 && (
        <Note>
          <Text text={cuts.map(({ path, reason }) => `${path}: ${reason}`).join('\n')} />
        </Note>
      )}
    </section>
  )
}

function Content({ path, ...pane }: Pane & { path: string }): VNode {
  const [most, setMost] = useState(STEP_BYTES)
  const { value, fault } = useAsync(() => readText(pane.evidence, path, most), [pane.evidence, path, most])
  if (!value) return <div>{fault && <Note>{fault}</Note>}</div>
  const { text, read, size } = value
  if (text.includes('\0')) return <p class="hint">This file is not text. It is in {trialPath(pane.evidence.id)}.</p>
  return (
    <div>
      {size === 0 ? <p class="hint">This file is empty, or is gone.</p> : <Text text={text} code whole />}
      {read < size && read % STEP_BYTES === 0 && read > 0 ? (
        <button type="button" class="more" onClick={() => setMost(most + STEP_BYTES)}>
          Read on ({formatBytes(size - read)} left)
        </button>
      ) : (
        <Shortfall {...pane} path={path} read={read} size={size} />
      )}
    </div>
  )
}

/** Says so where the page holds only the start of a file, and offers the ways to the rest. */
export function Shortfall(props: Pane & { path: string; read: number; size: number }): VNode | null {
  const { evidence, path, read, size, onPick } = props
  const [wrong, setWrong] = useState(false)
  if (read >= size) return null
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
