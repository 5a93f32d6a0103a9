import type { TrialRecord } from '../../contracts/record.ts'
import { readManifest, readTrials } from '../../evidence/run-folder.ts'
import { endingOf, paidFor, tokensOf } from '../../evidence/trial-facts.ts'
import { CsvFile, type Value } from './csv-file.ts'

/** Of tags, and of metrics. A verifier may name a metric after each of its tests. */
const MAX_COLUMNS = 500

const PLANNED = ['run_id', 'trial_id', 'suite', 'task', 'agent', 'treatment', 'repetition', 'ending']
const RECORDED: Record<string, (record: TrialRecord) => Value> = {
  reward: ({ evaluation }) => evaluation.reward,
  valid: ({ evaluation }) => evaluation.valid,
  benchmark_valid: ({ isolation }) => isolation.benchmark_valid,
  intervened: ({ isolation }) => isolation.intervened,
  invalid_code: ({ evaluation }) => evaluation.invalid_reason?.code,
  invalid_message: ({ evaluation }) => evaluation.invalid_reason?.message,
  output_fault: ({ evaluation }) => evaluation.output_fault,
  task_termination: ({ outcome }) => outcome.task_termination,
  host_truncation: ({ outcome }) => outcome.host_truncation,
  model_completion: ({ outcome }) => outcome.model_completion,
  provider_error: ({ outcome }) => outcome.provider_error?.message,
  exit_code: ({ outcome }) => outcome.exit_code,
  model_calls: ({ usage }) => usage.model_calls,
  input_tokens: ({ usage }) => usage.input_tokens,
  output_tokens: ({ usage }) => usage.output_tokens,
  cache_read_tokens: ({ usage }) => usage.cache_read_tokens,
  cache_write_tokens: ({ usage }) => usage.cache_write_tokens,
  cost_usd: ({ usage }) => usage.cost_usd,
  paid_usd: ({ usage }) => paidFor(usage),
  usage_complete: ({ usage }) => usage.complete,
  evaluation_model_calls: ({ evaluation }) => evaluation.usage?.model_calls,
  evaluation_tokens: ({ evaluation }) => evaluation.usage && tokensOf({ usage: evaluation.usage }),
  evaluation_cost_usd: ({ evaluation }) => evaluation.usage?.cost_usd,
  agent_seconds: ({ timing }) => timing.agent_seconds,
  verifier_seconds: ({ timing }) => timing.verifier_seconds,
  started_at: ({ timing }) => timing.started_at,
  attempt: ({ attempt }) => attempt,
  sessions: ({ sessions }) => sessions.length,
  task_kind: ({ task }) => task.kind,
  harness: ({ agent }) => agent.harness,
  model: ({ agent }) => agent.model,
  thinking: ({ agent }) => agent.thinking,
  isolation: ({ isolation }) => isolation.mode,
}

/** One row for each planned trial, and gives their number. Unknown is an empty cell. */
export function exportCsv(run: string, out: string): number {
  const { run_id, suites } = readManifest(run)
  const [tags, metrics] = [new Columns('tag'), new Columns('metric')]
  for (const suite of suites) {
    for (const trial of readTrials(run, suite)) {
      tags.add(trial.tags)
      metrics.add(trial.record?.evaluation.metrics)
    }
  }
  const file = new CsvFile(out, [...PLANNED, ...Object.keys(RECORDED), ...tags.titles, ...metrics.titles])
  let count = 0
  for (const suite of suites) {
    for (const trial of readTrials(run, suite)) {
      const { id, task, agent, treatment, repetition, record } = trial
      const facts = Object.values(RECORDED).map((read) => record && read(record))
      const named = [...tags.cells(trial.tags), ...metrics.cells(record?.evaluation.metrics)]
      file.add([run_id, id, suite.name, task, agent, treatment, repetition, endingOf(trial), ...facts, ...named])
      count++
    }
  }
  file.close()
  return count
}

type Named = Record<string, number | string | string[]> | null | undefined

/** A column for each name that some trial has. Those past the limit share one, as JSON. */
class Columns {
  readonly #kind: string
  readonly #names = new Set<string>()
  #overflows = false

  constructor(kind: string) {
    this.#kind = kind
  }

  add(named: Named): void {
    for (const name of Object.keys(named ?? {})) {
      if (this.#names.size < MAX_COLUMNS) this.#names.add(name)
      else this.#overflows ||= !this.#names.has(name)
    }
  }

  get titles(): string[] {
    return [
      ...[...this.#names].map((name) => `${this.#kind}.${name}`),
      ...(this.#overflows ? [`other_${this.#kind}s`] : []),
    ]
  }

  cells(named: Named): Value[] {
    const values = new Map(Object.entries(named ?? {}))
    const own = [...this.#names]
      .map((name) => values.get(name))
      .map((value) => (Array.isArray(value) ? value.join(', ') : value))
    if (!this.#overflows) return own
    return [...own, JSON.stringify(Object.fromEntries([...values].filter(([name]) => !this.#names.has(name))))]
  }
}
