import { draw } from '../../src/analysis/draw.ts'
import { writeManifest, writeRecord } from '../../src/evidence/run-folder.ts'
import { armName, trialId } from '../../src/evidence/trial-id.ts'
import { writeReports } from '../../src/report/index.ts'
import { newManifest } from '../../src/run/manifest.ts'
import { filled, gateAgainst, madeUpSuite } from './made-up-run.ts'

/** Twelve arms, whose names differ only in the middle. */
export const SWEEP = ['claude-opus-4-5', 'claude-opus-4-6', 'claude-sonnet-4-6']
  .flatMap((model) => ['high', 'low'].map((level) => `${model}-thinking-${level}`))
  .flatMap((agent) => ['open', 'with-the-drainage-method-skill'].map((treatment) => ({ agent, treatment })))

/** A fixed number in [0, 1). */
export function chance(...parts: unknown[]): number {
  return draw(0, parts.join()) / 2 ** 48
}

/**
 * A suite with made-up records, as `storeRun` takes it. `reward` gives null for an invalid trial and undefined for one with
 * no record. With `baseline`, it has a gate.
 */
export function storedSuite({
  name = 's',
  arms = SWEEP,
  tasks = 42,
  repetitions = 4,
  reward = (task, arm, repetition) => Number(chance(task, arm, repetition) < 0.9 - arm / 25),
  baseline = undefined,
  config = {},
}) {
  const {
    suite,
    trials: [{ record: blank }],
  } = madeUpSuite({ open: [[1]] })
  const areas = ['civil', 'mechanical', 'electrical']
  Object.assign(suite, { name, repetitions, config: { tasks: [], ...config }, isolation: 'linux_sandbox' })
  suite.arms = arms.map((arm) => ({ ...suite.arms[0], ...arm }))
  suite.tasks = Array.from({ length: tasks }, (_, task) => ({
    ...suite.tasks[0],
    id: `${areas[task % 3]}/${task % 7 === 0 ? 'reject-invalid-input-of-a-sonnet-parser' : 'size-the-culvert'}-${task}`,
    tags: { area: areas[task % 3], level: task < tasks / 2 ? 'easy' : 'hard' },
    trial_digests: arms.map(armName),
  }))
  if (baseline) {
    suite.config.gate = {}
    suite.gate = gateAgainst({ open: [[1]] }, { early_stop: false })
    Object.assign(suite.gate.own.baseline, {
      isolation: suite.isolation,
      arms: suite.arms.map((arm) => ({ ...arm, settings: {} })),
      tasks: suite.tasks.map((task, place) => ({
        ...task,
        rewards: Object.fromEntries(
          arms.map((arm, index) => [
            armName(arm),
            filled(1, repetitions, (_, repetition) => baseline(place, index, repetition))[0],
          ]),
        ),
      })),
    })
  }
  const recordOf = (task, place, arm, index, repetition) => {
    const scored = reward(place, index, repetition)
    const metrics = { correct: scored, words: Math.round(chance(place, index) * 400) }
    const invalid_reason = scored === null ? { code: 'provider_error', message: 'down' } : null
    const cost_usd = (1.5 / (1 + index) ** 1.3) * (0.8 + 0.4 * chance(place))
    return scored === undefined
      ? []
      : {
          ...blank,
          ...{
            trial_id: trialId(name, task.id, arm.agent, arm.treatment, repetition),
            suite: name,
            repetition,
            digest: armName(arm),
          },
          task: { ...blank.task, id: task.id },
          environment: { kind: 'host' },
          isolation: { ...blank.isolation, benchmark_valid: scored !== null },
          evaluation: {
            ...blank.evaluation,
            valid: scored !== null,
            reward: scored,
            metrics: invalid_reason ? null : metrics,
            invalid_reason,
          },
          usage: {
            ...blank.usage,
            source: 'gateway',
            model_calls: 3,
            input_tokens: 20_000,
            output_tokens: 900,
            cost_usd,
          },
        }
  }
  const records = suite.tasks.flatMap((task, place) =>
    arms.flatMap((arm, index) =>
      filled(1, repetitions, (_, repetition) => repetition)[0].flatMap((repetition) =>
        recordOf(task, place, arm, index, repetition),
      ),
    ),
  )
  return { suite, records }
}

/** Writes a run's folder and its reports, with no process run. */
export function storeRun(folder: string, suites: ReturnType<typeof storedSuite>[], facts = {}) {
  const manifest = newManifest(folder.slice(folder.lastIndexOf('/') + 1), null, {})
  writeManifest(folder, {
    ...manifest,
    status: 'completed',
    ended_at: manifest.started_at,
    suites: suites.map(({ suite }) => suite),
    ...facts,
  })
  for (const record of suites.flatMap(({ records }) => records)) writeRecord(folder, record)
  return writeReports(folder)
}
