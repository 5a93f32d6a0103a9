import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { formatCost, plural } from '../../text/format.ts'
import { readEnd } from './evidence.ts'
import { type Focus, Lines, SessionView } from './lines.tsx'
import { Search } from './parts.tsx'
import { hrefWith } from './route.ts'
import type { Line, Session } from './session-tree.ts'
import { Sought, Text } from './text.tsx'
import { useAsync } from './use-async.ts'
import { useFollow } from './use-follow.tsx'
import { ReadingStatus } from './use-trajectory.tsx'
import type { Pane } from './use-trial.ts'

const MAX_OUTLINE = 200
const PRINTED_BYTES = 3000

export function Trajectory(pane: Pane): VNode {
  const { route, side, active, parting, evidence, reading } = pane
  const { tree, ended } = reading
  const [expanded, setExpanded] = useState(false)
  const follow = useFollow(pane)
  const target = Number(route[`line${side}`])
  const find = route[`find${side}`]
  const count = tree.lines.length
  const path = useMemo(() => tree.pathTo(target), [tree, target, count])
  const sought = useMemo(() => (find ? new RegExp(`(${find.replace(/[^\w\s]/g, '\\$&')})`, 'i') : null), [find])
  const found = useMemo(() => sought && search(tree.lines, sought), [tree, sought, count])
  const linkTo = (number: number): string =>
    hrefWith({ tab: 'trajectory', [`line${side}`]: String(number), [`find${side}`]: undefined })
  const focus: Focus = {
    tree,
    target,
    path,
    expanded,
    running: active !== undefined,
    following: follow.isOn,
    parting,
    linkTo,
  }
  const wasKept = evidence.record?.artefacts.some(({ role }) => role === 'trajectory')
  const absence =
    pane.earlier && wasKept
      ? 'Only the scoring was done again, so the next attempt has the trajectory.'
      : 'No trajectory was recorded.'
  return (
    <section class="card trajectory" aria-label="Trajectory">
      {count > 0 && (
        <div class="toolbar">
          <Search name={`find${side}`} value={find} label="Find in the trajectory" />
          <span class="hint grow">{found && `found in ${plural(found.length, 'line')}`}</span>
          {!found && (
            <button type="button" onClick={() => setExpanded(!expanded)}>
              {expanded ? 'Collapse all' : 'Expand all'}
            </button>
          )}
        </div>
      )}
      <ReadingStatus {...pane} />
      {count === 0 && ended && <p class="hint">{active ? 'Nothing yet.' : absence}</p>}
      {found ? (
        <Sought.Provider value={sought}>
          <Lines
            key={find}
            lines={found}
            focus={{ ...focus, expanded: true, searching: true, running: false, following: false }}
          />
        </Sought.Provider>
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
      <Printed {...pane} />
      {follow.control}
    </section>
  )
}

/** A plain program's output joins the trajectory only when it ends. Until then, and after a kill, it is shown here. */
function Printed({ active, evidence }: Pane): VNode | null {
  const isCutOff = !active && !evidence.record
  const { value } = useAsync(
    async () => (isCutOff ? readEnd(evidence, 'logs/stdout.log', PRINTED_BYTES) : null),
    [evidence, isCutOff],
  )
  const text = active?.state?.output ?? (isCutOff && value?.text)
  if (!text) return null
  return (
    <section class="result" aria-label="Output so far">
      <p class="hint">The end of what it has printed</p>
      <Text text={text} code whole />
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
function search(lines: Line[], pattern: RegExp): Line[] {
  const holds = (value: unknown): boolean =>
    typeof value === 'object' && value !== null ? Object.values(value).some(holds) : pattern.test(String(value ?? ''))
  const matches = lines.filter(
    ({ entry: { session_id: _, timestamp: __, role, ...said } }) =>
      role !== 'session' && holds({ ...said, tool_call_id: null }),
  )
  return [...new Set(matches.map((line) => line.call ?? line))]
}
