import type { TaskSetup } from '../contracts/plan.ts'
import type { TaskEntry, TaskSettings } from '../contracts/suite-schema.ts'
import type { SuitePlanning } from './planning.ts'

/** Raise it when a change gives the same task another digest, and keep a way to make the earlier ones. */
export const DIGEST_VERSION = 2

export type TaskParts = Omit<TaskSetup, 'place' | 'check'>

/** An entry's keys over its suite's. */
export function settingsOf(entry: TaskEntry, { declaration: { config } }: SuitePlanning): TaskSettings {
  return {
    environment: entry.environment ?? config.environment,
    internet: entry.internet ?? config.internet,
    answer_file: entry.answer_file ?? config.answer_file,
    reward: entry.reward ?? config.reward,
  }
}

/** Why no task can be run with these settings, if so. */
export function refusalOfSettings({ environment = 'host' }: TaskSettings): string | null {
  if (environment !== 'host')
    return '"environment" asks for an image, which this release cannot run. To use the host\'s tools instead, set "environment: host"'
  return null
}
