import { stringify } from 'csv-stringify/sync'
import type { TrialRecord } from '../../contracts/record.ts'
import { readManifest, readTrials } from '../../evidence/run-folder.ts'
import { endingOf } from '../../evidence/trial-facts.ts'
import { BufferedFile } from '../../files/buffered-file.ts'
import { printable } from '../../text/format.ts'

type Value = string | number | boolean | null | undefined

/** A spreadsheet holds 32,767 characters in a cell, and spills the rest into rows of their own. */
const MAX_CELL_LENGTH = 2000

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
  usage_complete: ({ usage }) => usage.complete,
  agent_seconds: ({ timing }) => timing.agent_seconds,
  verifier_seconds: ({ timing }) => timing.verifier_seconds,
  started_at: ({ timing }) => timing.started_at,
  attempt: ({ attempt }) => attempt,
  sessions: ({ sessions }) => sessions.length,
  task_kind: ({ task }) => task.kind,
  harness: ({ agent }) => agent.harness,
  model: ({ agent }) => agent.model,
  isolation: ({ isolation }) => isolation.mode,
}

/** One row for each planned trial, and gives their number. Unknown is an empty cell. */
export function exportCsv(run: string, out: string): number {
  const { run_id, suites } = readManifest(run)
  const file = new BufferedFile(out)
  // Without the byte order mark, Excel reads UTF-8 as another encoding.
  file.write(`\uFEFF${row([...PLANNED, ...Object.keys(RECORDED)])}`)
  let count = 0
  for (const suite of suites) {
    for (const trial of readTrials(run, suite)) {
      const { id, task, agent, treatment, repetition, record } = trial
      const facts = Object.values(RECORDED).map((read) => record && read(record))
      file.write(row([run_id, id, suite.name, task, agent, treatment, repetition, endingOf(trial), ...facts]))
      count++
    }
  }
  file.close()
  return count
}

function row(values: Value[]): string {
  const cells = values.map((value) =>
    typeof value === 'string' ? printable(value.slice(0, MAX_CELL_LENGTH).replaceAll('\r', '').trim()) : value,
  )
  return stringify([cells], {
    escape_formulas: true,
    record_delimiter: 'windows',
    // Some locales split at these too, which would start a new cell in the middle of a text.
    quoted_match: /[;\t\n]/,
    cast: { boolean: String },
  })
}
