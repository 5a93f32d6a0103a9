import { BASELINE_SCHEMA, type Baseline, type GatePlan, type GateSettings } from '../../src/contracts/gate.ts'
import type { SuiteManifest } from '../../src/contracts/manifest.ts'
import { RECORD_SCHEMA, type TrialRecord } from '../../src/contracts/record.ts'
import type { PlannedTrial } from '../../src/evidence/run-folder.ts'
import { NO_SPEND } from '../../src/evidence/spend.ts'
import { trialId } from '../../src/evidence/trial-id.ts'
import { SuiteTally } from '../../src/results/summary.ts'

/** By treatment, task and repetition. Null is an invalid trial. */
export type Table = Record<string, (number | null)[][]>

const SETTINGS: GateSettings = { margin: 0.1, alpha: 0.05, max_invalid: 0.1, early_stop: true, on_inconclusive: 'warn' }

export function filled(
  tasks: number,
  repetitions: number,
  reward: (task: number, repetition: number) => number | null,
) {
  return Array.from({ length: tasks }, (_, task) =>
    Array.from({ length: repetitions }, (_, index) => reward(task, index + 1)),
  )
}

/** A suite's manifest and its trials, with these rewards and no process run. */
export function madeUpSuite(
  table: Table,
  gate: GatePlan | null = null,
): { suite: SuiteManifest; trials: PlannedTrial[] } {
  const [rows = []] = Object.values(table)
  const arms = armsOf(table).map((arm) => ({ ...arm, harness: 'command', model: null, version: null }))
  const suite: SuiteManifest = {
    name: 's',
    file: null,
    config: { tasks: [], ...(gate && { gate: {} }) },
    isolation: 'development_same_user',
    repetitions: rows[0]?.length ?? 0,
    arms,
    tasks: rows.map((_, task) => ({ ...taskOf(task), kind: 'artefact', trial_digests: arms.map(() => 'd') })),
    selection: null,
    skipped: [],
    gate,
  }
  const trials = Object.entries(table).flatMap(([treatment, rewards]) =>
    rewards.flatMap((row, task) => row.map((reward, index) => trialOf(`t${task}`, treatment, index + 1, reward))),
  )
  return { suite, trials }
}

export function summarise({ suite, trials }) {
  const tally = new SuiteTally(suite)
  for (const trial of trials) tally.add(trial)
  return tally.summary(null)
}

/** Against a stored table, or a treatment by name. */
export function gateAgainst(against: Table | string, settings: Partial<GateSettings> = {}): GatePlan {
  const source =
    typeof against === 'string'
      ? { control: against, file: null, baseline: null }
      : { control: null, file: 'baseline.json', baseline: baselineOf(against) }
  const own = { settings: { ...SETTINGS, ...settings }, ...source }
  return { own, ref_name: null, ref: null, sequential: own.settings.early_stop, must_judge: 'never', update: null }
}

function baselineOf(table: Table): Baseline {
  const rewardsOf = (task: number) => Object.entries(table).map(([treatment, rows]) => [`a/${treatment}`, rows[task]])
  return {
    schema: BASELINE_SCHEMA,
    isolation: 'development_same_user',
    arms: armsOf(table).map((arm) => ({ ...arm, settings: {} })),
    tasks: (Object.values(table)[0] ?? []).map((_, task) => ({
      ...taskOf(task),
      rewards: Object.fromEntries(rewardsOf(task)),
    })),
  }
}

function armsOf(table: Table) {
  return Object.keys(table).map((treatment) => ({ agent: 'a', treatment, agent_digest: 'd', treatment_digest: 'd' }))
}

function taskOf(task: number) {
  return { id: `t${task}`, digest: 'd', verifier_digest: 'd' }
}

function trialOf(task: string, treatment: string, repetition: number, reward: number | null): PlannedTrial {
  const id = trialId('s', task, 'a', treatment, repetition)
  const valid = reward !== null
  const record: TrialRecord = {
    schema: RECORD_SCHEMA,
    run_id: 'made-up',
    trial_id: id,
    suite: 's',
    repetition,
    attempt: 1,
    digest: 'd',
    task: { id: task, kind: 'artefact', digest: 'd', verifier_digest: 'd' },
    agent: { name: 'a', harness: 'command', model: null, version: null, digest: 'd' },
    treatment: { name: treatment, digest: 'd', skills: [] },
    isolation: { mode: 'development_same_user', benchmark_valid: false, intervened: false, refused_connections: [] },
    outcome: {
      task_termination: null,
      host_truncation: null,
      model_completion: 'end_turn',
      provider_error: null,
      exit_code: 0,
    },
    sessions: [],
    evaluation: {
      valid,
      reward,
      invalid_reason: valid ? null : { code: 'provider_error', message: 'down' },
      output_fault: null,
      details: null,
    },
    usage: { ...NO_SPEND, source: null, complete: true },
    timing: { started_at: '', ended_at: '', agent_seconds: 1, verifier_seconds: 0 },
    artefacts: [],
    frozen: null,
    cuts: [],
  }
  return { id, task, agent: 'a', treatment, repetition, record, skipped: false }
}
