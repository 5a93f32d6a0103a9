import type { ComponentChildren, VNode } from 'preact'
import { asObject } from '../../input/json.ts'
import { formatCost, formatCount } from '../../text/format.ts'
import { ToolOutput } from './diff.tsx'
import { Fold } from './fold.tsx'
import type { Focus } from './lines.tsx'
import { Badge } from './parts.tsx'
import type { Line, Session } from './session-tree.ts'
import { gist, Marked, Text, Value } from './text.tsx'

/** A prompt longer than this starts folded, so that what the agent did is in sight. */
const LONG_PROMPT = 700

/** `showChild` draws a session that the line's call started. */
export function describe(
  line: Line,
  focus: Focus,
  showChild: (child: Session) => VNode,
): [label: string, body: ComponentChildren] {
  const { entry, result, started = [] } = line
  const fold = (summary: ComponentChildren, body: () => ComponentChildren): VNode => (
    <Fold summary={summary} open={focus.expanded || focus.path.has(line)} body={body} />
  )
  const headline = (name: string, value: unknown, badge?: ComponentChildren): VNode => (
    <>
      <b>
        <Marked text={name} />
      </b>{' '}
      <span class="gist">{gist(value)}</span> {badge}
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
            <ToolOutput text={answer.content} />
          ) : (
            <span class="dim">No {answer ? 'output' : 'result'}.</span>
          )}
        </div>,
        !focus.searching && started.map(showChild),
      ]
      return ['tool', fold(headline(entry.tool_name, entry.arguments, badges), body)]
    }
    case 'world_action':
    case 'host_control': {
      const acted = entry.role === 'world_action'
      if (!acted && entry.control === 'human_message')
        return ['person', <HumanMessage key="message" line={line} focus={focus} />]
      const badge = acted && !entry.accepted && <Badge tone="bad">rejected: {entry.code}</Badge>
      // What was observed says more than the receipt, whose units may not be the chart's.
      const message = entry.observed ? '' : (asObject(entry.result).message ?? '')
      const summary = headline(acted ? entry.action : entry.control, { message, given: gist(entry.arguments) }, badge)
      const details = { arguments: entry.arguments, result: entry.result }
      const observed = entry.observed && (
        <div key="observed" class="observed">
          <Text text={entry.observed} />
        </div>
      )
      return [acted ? 'world' : 'host', [fold(summary, () => <Value value={details} />), observed]]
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
      const body = (): VNode => <Text text={text} code={entry.role === 'tool_result'} />
      return [
        'simulated' in entry && entry.simulated ? 'simulated user' : entry.role,
        long ? fold(<span class="gist">{gist(text)}</span>, body) : body(),
      ]
    }
  }
}

/** A person's message has reached the agent once it is in a prompt. */
function HumanMessage({ line: { number, entry }, focus }: { line: Line; focus: Focus }): VNode {
  const text = String(asObject('arguments' in entry && entry.arguments).text)
  const wasSent = focus.tree.lines.some(
    (later) => later.number > number && later.entry.role === 'user' && String(later.entry.content).includes(text),
  )
  const unsent = focus.running ? (
    <Badge tone="warn">waiting for the turn to end</Badge>
  ) : (
    <Badge tone="bad">never reached the agent</Badge>
  )
  return (
    <>
      {wasSent ? <Badge tone="plain">sent</Badge> : unsent}
      <Text text={text} />
    </>
  )
}
