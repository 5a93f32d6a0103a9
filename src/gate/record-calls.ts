import { basename, resolve } from 'node:path'
import { sumOf } from '../analysis/rewards.ts'
import type { Baseline } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { Caller } from '../contracts/replay.ts'
import { armName, trialFolder, trialId } from '../evidence/trial-id.ts'
import { offThread } from '../files/off-thread.ts'
import { plural } from '../text/format.ts'
import { recordingFileOf } from './declared.ts'
import { tapeName } from './find-recording.ts'

const recordings = offThread<typeof import('../gateway/replay/recording.ts')>('gateway/replay/recording.ts')

interface Source {
  root: string
  /** The baseline's path from the root. */
  file: string
  /** The run's. */
  folder: string
  suite: SuiteManifest
}

/** Writes the recording of a run's calls, and names it in the baseline. Gives what a person should know of it. */
export async function addRecording(baseline: Baseline, { root, file, folder, suite }: Source): Promise<string[]> {
  const trials = suite.tasks.flatMap(({ id }) =>
    suite.arms.flatMap((arm) =>
      Array.from({ length: suite.repetitions }, (_, index) => ({
        arm: armName(arm),
        name: tapeName(id, armName(arm), index + 1),
        folder: trialFolder(folder, trialId(suite.name, id, arm.agent, arm.treatment, index + 1)),
      })),
    ),
  )
  const recording = recordingFileOf(file)
  const written = await recordings.writeRecording(resolve(root, recording), trials)
  if (!written) return []
  const { sha256, bytes, calls } = written
  baseline.recording = { file: basename(recording), sha256 }
  for (const arm of baseline.arms)
    arm.calls = sumOf(calls.filter((_, index) => trials[index]?.arm === armName(arm)).flatMap(Object.values))
  const count = (caller: Caller): number => sumOf(calls.map((counts) => counts[caller]))
  const size = bytes < 1e5 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
  const learnt = [
    count('agent') > 0 &&
      `the agents' prompts, tools and skills, the tasks' instructions, every file and result that an agent saw, and the answers (${plural(count('agent'), 'call')})`,
    count('user') > 0 && `the simulated user's persona and words (${plural(count('user'), 'call')})`,
    count('judge') > 0 &&
      `the judges' replies, whose requests are kept only as hashes (${plural(count('judge'), 'call')})`,
  ]
  return [
    `Commit ${recording} (${size}) with it. Whoever can read that learns ${learnt.filter(Boolean).join('; ')}. Keys and declared secrets are left out.`,
  ]
}
