import type { VNode } from 'preact'
import { useChanges } from './changes.tsx'
import { StatusBadge } from './diff.tsx'
import { Content } from './file-content.tsx'
import { formatBytes } from './numbers.ts'
import { Note } from './parts.tsx'
import { hrefWith } from './route.ts'
import { Text } from './text.tsx'
import type { Pane } from './use-trial.ts'

const ORDER = ['output', 'log', 'trajectory', 'work'] as const

/** Every file that the record lists, with the agent's output first. */
export function Files(pane: Pane): VNode {
  const { artefacts = [], cuts = [], frozen } = pane.evidence.record ?? {}
  const files = ORDER.flatMap((kind) => artefacts.filter(({ role }) => role === kind))
  const statuses = new Map(useChanges(pane.evidence)?.changes.map(({ path, status }) => [`output/${path}`, status]))
  const key = `file${pane.side}`
  const chosen = files.find(({ path }) => path === pane.route[key]) ?? files[0]
  return (
    <section class="card" aria-label="Files">
      {chosen ? (
        <div class="files">
          <nav aria-label="Files">
            {files.map(({ path, bytes }) => {
              const status = statuses.get(path)
              return (
                <a key={path} href={hrefWith({ [key]: path })} aria-current={path === chosen.path ? 'page' : undefined}>
                  <span>
                    {path} {status && <StatusBadge status={status} />}
                  </span>{' '}
                  <span class="dim">{formatBytes(bytes)}</span>
                </a>
              )
            })}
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
