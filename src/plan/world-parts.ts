import type { EnvironmentPlan } from '../contracts/environment.ts'
import type { Scorer } from '../contracts/scorer.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { BareEnvironment } from '../environments/host/bare.ts'
import { ConfigError } from '../input/errors.ts'
import { worldScorer } from '../scorers/world.ts'
import { WorldTask } from '../tasks/world/index.ts'
import { loadWorldEntry } from '../worlds/index.ts'
import type { SuitePlanning } from './planning.ts'
import { settingsOf, type TaskParts } from './task-settings.ts'

const environment: EnvironmentPlan = { kind: 'host', open: async (options) => new BareEnvironment(options) }

/** The tasks of one `world` entry. A world is scored on its moves, so a suite's `answer_file` is for its packages only. */
export async function worldParts(entry: TaskEntry & { world: string }, planning: SuitePlanning): Promise<TaskParts[]> {
  if (entry.answer_file) throw new ConfigError('"answer_file" does not go with "world", which is scored on its moves')
  const { loaded, starts } = await loadWorldEntry(entry, planning.declaration.folderOf('tasks'))
  const settings = settingsOf(entry, planning)
  const { reward = null } = settings
  const unused = (['workspace', 'services'] as const).find((key) => Object.keys(settings[key] ?? {}).length > 0)
  const hasScorers = Boolean(entry.scorers ?? planning.declaration.config.scorers)
  const others = hasScorers ? [] : namesIn(reward).filter((name) => name !== 'reward')
  const refusal =
    (unused && `"${unused}" does not go with a world. Set "${unused}: {}" on its entry`) ??
    ((settings.environment ?? 'host') === 'host'
      ? null
      : '"environment" asks for an image, and a world runs only on the host') ??
    (others.length > 0 ? `"reward" names "${others[0]}", and a world's only metric is "reward"` : null)
  const shared = { environment, scorers: [worldScorer(loaded) as Scorer], reward: hasScorers ? reward : null, refusal }
  return starts.map((start) => ({ ...shared, task: new WorldTask(loaded, start) }))
}

function namesIn(reward: TaskParts['reward']): string[] {
  return typeof reward === 'string' ? [reward] : Object.keys(reward ?? {})
}
