import type { TaskSetup } from '../contracts/plan.ts'
import type { TaskEntry, TaskSettings } from '../contracts/task-schema.ts'
import { absolute } from '../files/absolute.ts'
import { isRemote } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

/** Raise it when a change gives the same task another digest, and keep a way to make the earlier ones. */
export const DIGEST_VERSION = 2

export type TaskParts = Omit<TaskSetup, 'place' | 'check'>

type Workspace = NonNullable<TaskSettings['workspace']>

/** An entry's keys over its suite's, with absolute paths. */
export function settingsOf(entry: TaskEntry, planning: SuitePlanning): TaskSettings {
  return withFolders(declaredSettings(entry, planning), entry, planning)
}

/** The same as they were written, without `scorers` and `user`. */
export function declaredSettings(entry: TaskEntry, { declaration: { config } }: SuitePlanning): TaskSettings {
  const keys = ['environment', 'internet', 'answer_file', 'workspace', 'services', 'reward'] as const
  return Object.fromEntries(keys.map((key) => [key, entry[key] ?? config[key]]))
}

/** Each path resolves against the file that holds its key. */
export function withFolders(settings: TaskSettings, entry: TaskEntry, planning: SuitePlanning): TaskSettings {
  const { environment, workspace } = settings
  const folderOf = (key: 'environment' | 'workspace'): string =>
    planning.declaration.folderOf(entry[key] ? 'tasks' : key)
  const dockerfile = typeof environment === 'object' && environment.dockerfile
  return {
    ...settings,
    environment: dockerfile ? { dockerfile: absolute(folderOf('environment'), dockerfile) } : environment,
    workspace: workspace && withAbsolutePaths(workspace, folderOf('workspace')),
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
