import { posix } from 'node:path'
import type { EnvironmentPlan } from '../contracts/environment.ts'
import type { TaskSettings } from '../contracts/suite-schema.ts'
import { DEFAULT_WORKDIR } from '../environments/host/bare.ts'
import { StagedEnvironment } from '../environments/host/staged.ts'
import { SIDE_FOLDERS, WORKSPACE } from '../evidence/work/work.ts'
import { digestOf } from '../files/digest.ts'
import { folderEntry, sortTree } from '../files/tree/entry.ts'
import { shareSource } from '../files/tree/source.ts'
import type { SuitePlanning } from './planning.ts'

export interface OwnPlace {
  environment: EnvironmentPlan
  digest: string
  /** For `Task.files`. */
  files: string[]
  refusal: string | null
}

/** Where a task that is no package takes place. Tasks with the same settings share one. */
export async function planPlace(settings: TaskSettings, planning: SuitePlanning): Promise<OwnPlace> {
  const { environment = 'host', workspace, services, answer_file } = settings
  return planning.once(`place ${JSON.stringify([environment, workspace, services, answer_file])}`, () => {
    const sides = Object.entries(SIDE_FOLDERS).map(([path, mode]) => folderEntry(path, mode))
    const source = shareSource(sortTree([folderEntry('', 0o700), folderEntry(WORKSPACE), ...sides]))
    const path = answer_file && posix.relative(DEFAULT_WORKDIR, posix.resolve(DEFAULT_WORKDIR, answer_file))
    const answer = path ? { path, canonicalRefs: [] } : null
    const files = { source, workdir: DEFAULT_WORKDIR, answer }
    const isPlain = environment === 'host' && !workspace && !services
    return {
      environment: { kind: 'host', open: (options) => StagedEnvironment.open(files, options) },
      digest: digestOf([answer]),
      files: [],
      refusal: isPlain ? null : '"environment", "workspace" and "services" are not honoured for it',
    }
  })
}
