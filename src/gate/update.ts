import { resolve } from 'node:path'
import { scoresAnywhere } from '../analysis/rewards.ts'
import { BASELINE_SCHEMA, type Baseline } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import { BrokenArms } from '../evidence/broken-arms.ts'
import { RewardTable } from '../evidence/reward-table.ts'
import { readTrials } from '../evidence/run-folder.ts'
import { rewardOf } from '../evidence/trial-facts.ts'
import { armName } from '../evidence/trial-id.ts'
import { messageOf } from '../input/errors.ts'
import { listSome, printable } from '../text/format.ts'
import { needsMending } from '../validity/causes.ts'
import { writeBaseline } from './baseline-file.ts'
import { BaselineUsage } from './baseline-usage.ts'
import { describeArm } from './changes.ts'
import { findRecording } from './find-recording.ts'
import type { RunState } from './judge.ts'
import { addRecording } from './record-calls.ts'

/** Records a suite's baseline from a run, if its gate asks for that, and notes in the gate's plan how it went. */
export async function updateBaseline(
  root: string,
  folder: string,
  { shard }: Pick<RunState, 'shard'>,
  suite: SuiteManifest,
): Promise<void> {
  const { own, update } = suite.gate ?? {}
  if (!update || !own?.file) return
  if (shard || suite.selection) {
    update.refusal = shard
      ? 'this is one shard. Use "aec gate --update-baseline" on the merged run'
      : 'a filter left trials out'
    return
  }
  try {
    const baseline = baselineOf(folder, suite)
    update.notes = await addRecording(baseline, { root, file: own.file, folder, suite })
    writeBaseline(resolve(root, own.file), baseline)
    own.baseline = baseline
    own.recording = findRecording(own, root)
    update.refusal = null
  } catch (error) {
    update.refusal = messageOf(error)
  }
}

/** Throws unless the run is whole and valid. */
function baselineOf(folder: string, suite: SuiteManifest): Baseline {
  if (suite.skipped.length > 0)
    throw new Error('the run stopped early. Finish it with "aec run --resume --update-baseline"')
  const table = new RewardTable(suite)
  const broken = new BrokenArms(suite.config)
  const usage = new BaselineUsage()
  const unusable: string[] = []
  let broke: string | undefined
  for (const trial of readTrials(folder, suite)) {
    const reward = rewardOf(trial.record)
    if (reward === null) unusable.push(trial.id)
    const reason = trial.record?.evaluation.invalid_reason
    if (reason && needsMending(reason.code)) broke ??= reason.message
    if (trial.record?.replay?.baseline_calls)
      throw new Error(
        'the run replayed an earlier baseline, and a baseline is always recorded live. Run with --update-baseline',
      )
    if (trial.record) usage.add(trial, trial.record)
    table.set(trial, reward)
    broken.add(trial.record)
  }
  if (broke) throw new Error(`a task needs mending first: ${printable(broke).replace(/\.$/, '')}`)
  if (unusable.length > 0)
    throw new Error(`some trials are missing, invalid or had a person's help: ${listSome(unusable)}. Resume the run`)
  const arms = suite.arms.map(armName)
  const ids = suite.tasks.map(({ id }) => id)
  if (!arms.some((arm) => scoresAnywhere(table.of(arm, ids))))
    throw new Error('the run scores 0 everywhere, and nothing could fall below that')
  const [fault] = broken.list()
  if (fault) throw new Error(printable(fault.message).replace(/\.$/, ''))
  return {
    schema: BASELINE_SCHEMA,
    ...(suite.digest_version !== undefined && { digest_version: suite.digest_version }),
    isolation: suite.isolation,
    arms: suite.arms.map((arm) => ({ ...describeArm(suite, arm), ...usage.ofArm(armName(arm)) })),
    tasks: suite.tasks.map(({ id, digest, verifier_digest }) => {
      const rewards = Object.fromEntries(arms.map((arm) => [arm, table.of(arm, [id]).flat() as number[]]))
      return { id, rewards, digest, verifier_digest, spending: usage.ofTask(id) }
    }),
  }
}
