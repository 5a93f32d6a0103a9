import type { TaskSetup } from '../contracts/plan.ts'
import type { TaskEntry, TaskSettings } from '../contracts/suite-schema.ts'
import { absolute } from '../files/absolute.ts'
import { isRemote } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

/** Raise it when a change gives the same task another digest, and keep a way to make the earlier ones. */
export const DIGEST_VERSION = 2

export type TaskParts = Omit<TaskSetup, 'place' | 'check'>

type Workspace = NonNullable<TaskSettings['workspace']>

/** An entry's keys over its suite's. */
export function settingsOf(entry: TaskEntry, { declaration: { config, folderOf } }: SuitePlanning): TaskSettings {
  const environment = entry.environment ?? config.environment
  const dockerfile = typeof environment === 'object' && environment.dockerfile
  const folder = folderOf(entry.environment ? 'tasks' : 'environment')
  const workspace = entry.workspace ?? config.workspace
  return {
    environment: dockerfile ? { dockerfile: absolute(folder, dockerfile) } : environment,
    internet: entry.internet ?? config.internet,
    answer_file: entry.answer_file ?? config.answer_file,
    workspace: workspace && withAbsolutePaths(workspace, folderOf(entry.workspace ? 'tasks' : 'workspace')),
    services: entry.services ?? config.services,
    reward: entry.reward ?? config.reward,
  }
}

/** An empty one is none. */
function withAbsolutePaths(workspace: Workspace, folder: string): Workspace | undefined {
  if (Object.keys(workspace).length === 0) return undefined
  const { files, repo } = workspace
  return {
    ...workspace,
    ...(files && { files: absolute(folder, files) }),
    ...(repo && !isRemote(repo) && { repo: absolute(folder, repo) }),
  }
}
