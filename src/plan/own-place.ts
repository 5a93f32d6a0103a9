import { posix } from 'node:path'
import type { AnswerFile, EnvironmentPlan, Source } from '../contracts/environment.ts'
import type { TaskSettings } from '../contracts/task-schema.ts'
import { DEFAULT_WORKDIR } from '../environments/host/bare.ts'
import { emptyTree } from '../environments/workspace/empty.ts'
import { digestOf } from '../files/digest.ts'
import { isWithin } from '../files/paths.ts'
import { shareSource } from '../files/tree/source.ts'
import { ConfigError } from '../input/errors.ts'
import { hostPlace } from './host-place.ts'
import type { SuitePlanning } from './planning.ts'
import { planServices, servicesRefusal } from './services.ts'

export interface OwnPlace {
  environment: EnvironmentPlan
  digest: string
  /** For `Task.files`. The workspace's own files are for the agent to see, so they are not among them. */
  files: string[]
  refusal: string | null
}

let empty: Source | undefined

/** Where a task that is no package takes place. Tasks with the same settings share one. */
export function planPlace(settings: TaskSettings, planning: SuitePlanning): Promise<OwnPlace> {
  const { environment, workspace, services, answer_file } = settings
  const key = `place ${JSON.stringify([environment, workspace, services, answer_file])}`
  return planning.once(key, () => placeOf(settings, planning))
}

async function placeOf(settings: TaskSettings, planning: SuitePlanning): Promise<OwnPlace> {
  const { environment: choice = 'host', workspace: declared } = settings
  if (choice === 'image')
    throw new ConfigError(
      '"environment: image" means a package\'s own. Name one: { image: NAME } or { dockerfile: PATH }',
    )
  const answer = answerOf(settings)
  const services = planServices(settings)
  const workspace = declared ? await (await import('./workspace.ts')).planWorkspace(declared, planning) : null
  const shared = [answer, workspace?.digest, services]
  if (choice !== 'host') {
    const { imagePlace } = await import('./image-place.ts')
    const { digest, ...place } = await imagePlace({ choice, workspace, answer, services }, planning)
    return { ...place, digest: digestOf([digest, ...shared]), files: [] }
  }
  empty ??= shareSource(emptyTree())
  return {
    environment: hostPlace({ workspace: workspace ?? empty, workdir: DEFAULT_WORKDIR, answer, services }, planning),
    digest: digestOf(['host', ...shared]),
    files: [],
    refusal: await servicesRefusal(services, planning),
  }
}

function answerOf({ answer_file }: TaskSettings): AnswerFile | null {
  if (answer_file === undefined) return null
  const file = posix.resolve(DEFAULT_WORKDIR, answer_file)
  if (file === DEFAULT_WORKDIR || !isWithin(file, DEFAULT_WORKDIR))
    throw new ConfigError(`"answer_file" is ${file}, which is not in the workspace, ${DEFAULT_WORKDIR}`)
  return { path: posix.relative(DEFAULT_WORKDIR, file), canonicalRefs: [] }
}
