import type { ComponentChildren, RefObject, VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { asObject } from '../../input/json.ts'
import { formatCost, formatCount } from '../../text/format.ts'
import { Badge } from './parts.tsx'
import type { Line, Session, SessionTree } from './session-tree.ts'
import { gist, Text, Value } from './text.tsx'

const STEP = 100
/** A prompt longer than this starts folded, so that what the agent did is in sight. */
const LONG_PROMPT = 700

/** What all the lines of one trajectory share. */
export interface Focus {
  tree: SessionTree
  /** The number of the line that the address names, and the lines that lead to it. */
  target: number
  path: Set<Line>
  expanded: boolean
  /** The newest lines of a running trial are shown, rather than its first. */
  running?: boolean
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
  const [chosen, setWindow] = useState<[number, number]>()
  const [from, to] = chosen ?? (focus.running ? [Math.max(0, lines.length - 3 * STEP), lines.length] : [0, STEP])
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
  const [label, body] = describe(line, focus)
  return (
    <div class={isTarget ? 'line target' : 'line'} data-role={entry.role} ref={row} tabIndex={-1}>
      <a class="role" href={focus.linkTo(number)} title={`Link to line ${number}`} tabIndex={-1}>
        {focus.steps?.get(line)} {label}
      </a>
      <div>{body}</div>
    </div>
  )
}

function describe(line: Line, focus: Focus): [label: string, body: ComponentChildren] {
  const { entry, result, started = [] } = line
  const fold = (summary: ComponentChildren, body: () => ComponentChildren): VNode => (
    <Fold summary={summary} open={focus.expanded || focus.path.has(line)} body={body} />
  )
  const headline = (name: string, value: unknown, badge?: ComponentChildren): VNode => (
    <>
      <b>{name}</b> <span class="gist">{gist(value)}</span> {badge}
    </>
  )
  switch (entry.role) {
    case 'tool_call': {
      const answer = result?.entry.role === 'tool_result' ? result.entry : null
      const badges = [
        answer?.is_error && <Badge tone="bad">failed</Badge>,
        started.length > 0 && (
          <Badge tone="live">starts {started.length > 1 ? `${started.length} children` : started[0]?.name}</Badge>
        ),
      ]
      const body = (): ComponentChildren => [
        entry.arguments != null && <Value value={entry.arguments} />,
        <div key="result" class="result">
          {answer?.content ? (
            <Text text={answer.content} code />
          ) : (
            <span class="dim">No {answer ? 'output' : 'result'}.</span>
          )}
        </div>,
        started.map((child) => <SessionView key={child.id} session={child} focus={focus} />),
      ]
      return ['tool', fold(headline(entry.tool_name, entry.arguments, badges), body)]
    }
    case 'world_action':
    case 'host_control': {
      const acted = entry.role === 'world_action'
      const badge = acted && !entry.accepted && <Badge tone="bad">rejected: {entry.code}</Badge>
      const said = { message: asObject(entry.result).message ?? '', given: gist(entry.arguments) }
      const summary = headline(acted ? entry.action : entry.control, said, badge)
      const details = { arguments: entry.arguments, result: entry.result }
      return [acted ? 'world' : 'host', fold(summary, () => <Value value={details} />)]
    }
    case 'model_response': {
      const { model, usage } = entry
      const facts = [
        model,
        usage?.input_tokens != null &&
          `${formatCount(usage.input_tokens)} tokens in, ${formatCount(usage.output_tokens)} out`,
        usage?.cost_usd != null && formatCost(usage.cost_usd),
      ]
      return ['model', facts.filter(Boolean).join(' · ')]
    }
    case 'agent_message': {
      const from = focus.tree.sessions.get(entry.from_session_id ?? '')
      const sender = from && <a href={focus.linkTo(from.number)}>from {from.name}</a>
      return ['message', [sender, <Text key="text" text={entry.content} />]]
    }
    default: {
      const text = 'content' in entry ? String(entry.content) : JSON.stringify(entry)
      const long = entry.role !== 'assistant' && entry.role !== 'error' && text.length > LONG_PROMPT
      const body = (): VNode => <Text text={text} />
      return [entry.role, long ? fold(<span class="gist">{gist(text)}</span>, body) : body()]
    }
  }
}

/** Its body is made only while it is open. */
function Fold(props: { summary: ComponentChildren; open: boolean; body(): ComponentChildren }): VNode {
  const [open, setOpen] = useState(props.open)
  useEffect(() => setOpen(props.open), [props.open])
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && <div class="folded">{props.body()}</div>}
    </details>
  )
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
