import type { VNode } from 'preact'
import type { RunningTrial } from '../../contracts/control.ts'
import type { TrialRecord, Usage } from '../../contracts/record.ts'
import { formatCost, formatCount, formatSeconds, plural } from '../../text/format.ts'
import { Card, Facts, Note } from './parts.tsx'
import { hrefWith } from './route.ts'
import { Text, Value } from './text.tsx'
import type { Pane } from './trial.tsx'
import { useAsync } from './use-async.ts'

const TAIL_BYTES = 1500

/** The four facts of how a trial ended, and what it took. */
export function Outcome({ record, running }: { record: TrialRecord | null; running?: RunningTrial }): VNode | null {
  if (running)
    return <p class="hint">{[formatSeconds(running.seconds), ...spendOf(running.state?.usage)].join(' · ')}</p>
  if (!record) return null
  const { outcome, evaluation, agent, timing, usage, isolation, attempt } = record
  const error = outcome.provider_error
  const status = error?.status && !error.message.includes(String(error.status)) ? `${error.status}: ` : ''
  const about = [
    [agent.harness, agent.version].filter(Boolean).join(' '),
    agent.model,
    timing.agent_seconds !== null && formatSeconds(timing.agent_seconds),
    ...spendOf(usage),
    outcome.exit_code !== null && `exit code ${outcome.exit_code}`,
    attempt > 1 && `attempt ${attempt}`,
    isolation.benchmark_valid ? 'benchmark-valid' : 'not benchmark-valid',
  ]
  const trouble = evaluation.invalid_reason?.message ?? evaluation.output_fault
  return (
    <>
      <p class="hint">{about.filter(Boolean).join(' · ')}</p>
      <Facts
        facts={{
          'Task termination': outcome.task_termination,
          'Host truncation': outcome.host_truncation,
          'Model completion': outcome.model_completion,
          'Provider error': error && <Text text={status + error.message} />,
        }}
      />
      {trouble && trouble !== error?.message && (
        <Note>
          <Text text={trouble} />
        </Note>
      )}
    </>
  )
}

/** The end of what an agent that crashed wrote to stderr, where the cause usually is. */
export function LastWords({ evidence, side }: Pick<Pane, 'evidence' | 'side'>): VNode | null {
  const { outcome, artefacts = [] } = evidence.record ?? {}
  const crashed = outcome?.model_completion === null && outcome.host_truncation === null
  const log = artefacts.findLast(({ path }) => crashed && /^logs\/(?!verifier)(.+\/)?stderr\.log$/.test(path))
  const { value: text } = useAsync(async () => {
    const part = log && (await evidence.read(log.path, Math.max(0, log.bytes - TAIL_BYTES), TAIL_BYTES))
    return new TextDecoder().decode(part?.bytes).trim()
  }, [evidence])
  if (!log) return null
  return (
    <div class="result">
      <a href={hrefWith({ tab: 'files', [`file${side}`]: log.path })}>{log.path}</a>
      {text && <Text text={log.bytes > TAIL_BYTES ? `…${text}` : text} code />}
    </div>
  )
}

export function Verdict({ evidence: { record } }: Pane): VNode {
  const details = record?.evaluation.details
  return (
    <Card title="What the verifier said">
      {details ? (
        <Value value={details} />
      ) : (
        <p class="hint">There are no details. The verifier's logs, if any, are under Files.</p>
      )}
    </Card>
  )
}

export function RecordFacts({ evidence: { record } }: Pane): VNode {
  return (
    <Card title="record.json">
      <Value value={{ ...record, artefacts: undefined, evaluation: { ...record?.evaluation, details: undefined } }} />
    </Card>
  )
}

function spendOf(usage: Usage | undefined): string[] {
  if (!usage?.source) return []
  const { model_calls, input_tokens, output_tokens, cost_usd, complete } = usage
  return [
    model_calls !== null && plural(model_calls, 'model call'),
    input_tokens && `${formatCount(input_tokens)} tokens in, ${formatCount(output_tokens)} out`,
    cost_usd !== null && `${complete ? '' : 'at least '}${formatCost(cost_usd)}`,
    usage.source === 'agent' && "by the agent's own account",
  ].flatMap((part) => part || [])
}
