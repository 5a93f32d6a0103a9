import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { formatCost, plural } from '../../text/format.ts'
import { type Focus, Lines, SessionView } from './lines.tsx'
import { Search } from './parts.tsx'
import { hrefWith } from './route.ts'
import type { Line, Session } from './session-tree.ts'
import type { Pane } from './trial.tsx'
import { useTrajectory } from './use-trajectory.tsx'

const MAX_OUTLINE = 200

export function Trajectory(pane: Pane): VNode {
  const { route, side, running } = pane
  const { tree, ended, status } = useTrajectory(pane)
  const [expanded, setExpanded] = useState(false)
  const target = Number(route[`line${side}`])
  const find = route[`find${side}`]
  const count = tree.lines.length
  const path = useMemo(() => tree.pathTo(target), [tree, target, count])
  const found = useMemo(() => (find ? search(tree.lines, find) : null), [tree, find, count])
  const linkTo = (number: number): string => hrefWith({ [`line${side}`]: String(number), [`find${side}`]: undefined })
  const focus: Focus = { tree, target, path, expanded, running, linkTo }
  return (
    <section class="card trajectory" aria-label="Trajectory">
      {count > 0 && (
        <div class="toolbar">
          <Search name={`find${side}`} value={find} label="Find in the trajectory" />
          <span class="hint grow">{found && `found in ${plural(found.length, 'line')}`}</span>
          <button type="button" onClick={() => setExpanded(!expanded)}>
            {expanded ? 'Collapse all' : 'Expand all'}
          </button>
        </div>
      )}
      {status}
      {count === 0 && ended && <p class="hint">{running ? 'Nothing yet.' : 'No trajectory was recorded.'}</p>}
      {found ? (
        <Lines key={find} lines={found} focus={focus} />
      ) : (
        <div class="outlined">
          {tree.sessions.size > 1 && (
            <nav class="outline" aria-label="Sessions">
              {inTreeOrder(tree.roots).map(({ id, name, number, depth, modelCalls, cost }) => (
                <a key={id} href={linkTo(number)} style={{ '--depth': depth }} aria-current={number === target}>
                  <span>{name}</span>
                  <span class="dim">
                    {[modelCalls > 0 && plural(modelCalls, 'call'), cost !== null && formatCost(cost)]
                      .filter(Boolean)
                      .join(' · ')}
                  </span>
                </a>
              ))}
            </nav>
          )}
          <div>
            {tree.roots.map((session) => (
              <SessionView key={session.id} session={session} focus={focus} />
            ))}
          </div>
        </div>
      )}
    </section>
  )
}

function inTreeOrder(roots: Session[]): Session[] {
  const ordered: Session[] = []
  const waiting = roots.toReversed()
  for (let next = waiting.pop(); next && ordered.length < MAX_OUTLINE; next = waiting.pop()) {
    ordered.push(next)
    waiting.push(...next.children.slice(0, MAX_OUTLINE).reverse())
  }
  return ordered
}

/** The lines that hold the words, in any session. A result is found as its call. */
function search(lines: Line[], words: string): Line[] {
  const pattern = new RegExp(words.replace(/[^\w\s]/g, '\\$&'), 'i')
  const holds = (value: unknown): boolean =>
    typeof value === 'object' && value !== null ? Object.values(value).some(holds) : pattern.test(String(value ?? ''))
  const matches = lines.filter(
    ({ entry: { session_id: _, timestamp: __, ...said } }) => said.role !== 'session' && holds(said),
  )
  return [...new Set(matches.map((line) => line.call ?? line))]
}
