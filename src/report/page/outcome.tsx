import type { VNode } from 'preact'
import type { Usage } from '../../contracts/record.ts'
import { formatCost, formatCount, formatSeconds, plural } from '../../text/format.ts'
import { Download } from './file-content.tsx'
import { Card, Facts, Note } from './parts.tsx'
import { Text, Value } from './text.tsx'
import type { OpenTrial, Pane } from './use-trial.ts'

/** The four facts of how a trial ended, and what it took. */
export function Outcome({ trial, evidence, active: running }: OpenTrial): VNode | null {
  const record = evidence?.record
  if (running)
    return <p class="hint">{[formatSeconds(running.seconds), ...spendOf(running.state?.usage)].join(' · ')}</p>
  if (!record)
    return trial.ending === 'cut off' ? (
      <p class="hint">The run was killed before this trial ended. A resume takes it up again.</p>
    ) : null
  const { outcome, evaluation, agent, timing, usage, isolation } = record
  const error = outcome.provider_error
  const status = error?.status && !error.message.includes(String(error.status)) ? `${error.status}: ` : ''
  const about = [
    [agent.harness, agent.version].filter(Boolean).join(' '),
    agent.model,
    agent.thinking && `thinking ${agent.thinking}`,
    timing.agent_seconds !== null && formatSeconds(timing.agent_seconds),
    ...spendOf(usage),
    outcome.exit_code !== null && `exit code ${outcome.exit_code}`,
    isolation.benchmark_valid ? 'benchmark-valid' : 'not benchmark-valid',
  ]
  const trouble = evaluation.invalid_reason?.message ?? evaluation.output_fault
  return (
    <>
      <p class="hint">{about.filter(Boolean).join(' · ')}</p>
      {evaluation.usage && (
        <p class="hint">Judges and user, apart from that: {spendOf(evaluation.usage).join(' · ')}</p>
      )}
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

export function RecordFacts({ evidence, earlier }: Pane): VNode {
  const { record, served } = evidence
  return (
    <Card title="record.json">
      {served && <Download evidence={evidence} path={earlier ? 'attempt.json' : 'record.json'} />}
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
