import type { RefObject, VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { describe } from './describe-line.tsx'
import { Badge } from './parts.tsx'
import type { Line, Session, SessionTree } from './session-tree.ts'

const STEP = 100
const MAX_NAMED_DEPTH = 6
/** How many lines a live trajectory grows by before it waits to be asked. */
const LIVE_LINES = 1000

/** What all the lines of one trajectory share. */
export interface Focus {
  tree: SessionTree
  /** The number of the line that the address names, and the lines that lead to it. */
  target: number
  path: Set<Line>
  expanded: boolean
  /** The newest lines of a running trial are shown, rather than its first. */
  running?: boolean
  /** The reader stays at the end, so old lines can go. */
  following?: boolean
  /** The lines are the hits of a search, out of their sessions. */
  searching?: boolean
  /** Beside another trial: the first line in which this one differs. */
  parting?: Line
  /** The numbers of a world's steps, as its time line has them. */
  steps?: Map<Line, number>
  linkTo(number: number): string
}

export function SessionView({ session, focus }: { session: Session; focus: Focus }): VNode {
  const { id, name, number, lines, children, parent } = session
  const head = useTarget<HTMLHeadingElement>(number === focus.target)
  return (
    <section class={parent ? 'session child' : 'session'} aria-label={name}>
      {focus.tree.sessions.size > 1 && (
        <h3 ref={head} tabIndex={-1}>
          {name} <span class="dim">{id}</span>
          {parent && !session.call && <Badge tone="plain">its call is not known</Badge>}
        </h3>
      )}
      <Lines lines={lines} focus={focus} />
      {children.map((child) => !child.call && <SessionView key={child.id} session={child} focus={focus} />)}
    </section>
  )
}

/** A window on a list of any length. It moves to the line that the address names. */
export function Lines({ lines, focus }: { lines: Line[]; focus: Focus }): VNode {
  const newest = (): [number, number] => [Math.max(0, lines.length - 3 * STEP), lines.length + LIVE_LINES]
  const [chosen, setWindow] = useState<[number, number]>(() => (focus.running ? newest() : [0, STEP]))
  const [from, to] = focus.following ? newest() : chosen
  useEffect(() => {
    if (focus.following) setWindow([from, to])
  }, [focus.following, from])
  const wanted = focus.path.size > 0 ? lines.findIndex((line) => focus.path.has(line)) : -1
  useEffect(() => {
    if (wanted >= 0 && (wanted < from || wanted >= to)) setWindow([Math.max(0, wanted - 10), wanted + STEP])
  }, [wanted])
  const button = (title: string, window: [number, number]): VNode => (
    <button type="button" class="more" onClick={() => setWindow(window)}>
      {title}
    </button>
  )
  return (
    <>
      {from > 0 && button(`Show earlier (${from})`, [Math.max(0, from - STEP), to])}
      {lines.slice(from, to).map((line) => (
        <LineView key={line.number} line={line} focus={focus} />
      ))}
      {lines.length > to && (
        <div class="toolbar">
          {button(`Show later (${lines.length - to})`, [from, to + STEP])}
          {button('Go to the end', [Math.max(0, lines.length - STEP / 2), lines.length + STEP])}
        </div>
      )}
    </>
  )
}

function LineView({ line, focus }: { line: Line; focus: Focus }): VNode {
  const { number, entry, result } = line
  const isTarget = number === focus.target || result?.number === focus.target
  const row = useTarget<HTMLDivElement>(isTarget)
  const [label, body] = describe(line, focus, (child) => <SessionView key={child.id} session={child} focus={focus} />)
  const isParting = focus.parting !== undefined && (focus.parting === line || focus.parting === result)
  return (
    <div
      class={['line', isTarget && 'target', isParting && 'parting'].filter(Boolean).join(' ')}
      data-role={entry.role}
      ref={row}
      tabIndex={-1}
    >
      <a class="role" href={focus.linkTo(number)} title={`Link to line ${number}`} tabIndex={-1}>
        {focus.steps?.get(line)} {label}
      </a>
      <div>
        {isParting && <Badge tone="warn">they part here</Badge>}
        {focus.searching && (
          <a class="whence" href={focus.linkTo(number)}>
            in {pathOf(line.session)}, line {number}
          </a>
        )}
        {body}
      </div>
    </div>
  )
}

function pathOf({ name, parent, depth }: Session): string {
  return parent && depth < MAX_NAMED_DEPTH ? `${pathOf(parent)} › ${name}` : name
}

function useTarget<Target extends HTMLElement>(isTarget: boolean): RefObject<Target | null> {
  const ref = useRef<Target>(null)
  useEffect(() => {
    if (!isTarget) return
    ref.current?.scrollIntoView({ block: 'start' })
    ref.current?.focus({ preventScroll: true })
  }, [isTarget])
  return ref
}
