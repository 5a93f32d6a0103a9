import { fileURLToPath } from 'node:url'
import { host } from '../contracts/schema-parts.ts'
import type { TaskSettings } from '../contracts/task-schema.ts'
import type { WorkspacePlan } from '../contracts/workspace.ts'
import { cachePart } from '../environments/image/build/cache.ts'
import { type FoundRepository, isPinned, openPath, openUrl } from '../environments/workspace/repository.ts'
import { WORKSPACE } from '../evidence/work/work.ts'
import { absolute } from '../files/absolute.ts'
import { digestOf } from '../files/digest.ts'
import { isWithin, trace } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { isRemote, shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { planFolder } from './suite-folder.ts'
import { namedByAll } from './withheld.ts'

/** A name or an id, and perhaps a way back from it such as `~1`. Never an option, a range or a search. */
const REF = /^(?![-+])(?!.*(\.\.|@\{))[^\0- ~^:?*[\\]+([~^]\d*)*$/

export interface PlannedWorkspace {
  plan: WorkspacePlan
  digest: string
}

type Declared = NonNullable<TaskSettings['workspace']>

/** Checks a `workspace` whose paths are absolute. Its digest is the same wherever the repository lies. */
export async function planWorkspace(declared: Declared, planning: SuitePlanning): Promise<PlannedWorkspace> {
  const { files, setup: command, network = [] } = declared
  if (network.length > 0 && !command)
    throw new ConfigError('"workspace.network" is for "workspace.setup", and there is none')
  const badHost = network.find((name) => !new RegExp(host.pattern).test(name))
  if (badHost !== undefined)
    throw new ConfigError(`"workspace.network" has ${JSON.stringify(badHost)}; expected ${host.expected}`)
  const checkout = await planCheckout(declared, planning)
  const read = files === undefined ? null : await planFolder(files, WORKSPACE, {}, planning)
  const setup = command === undefined ? null : { command, network }
  await planning.once('hide the cache', async () => {
    // They hold other commits, and what was made of those.
    for (const part of ['clones', 'workspaces', 'workspace-layers'] as const) planning.hidden.add(await cachePart(part))
  })
  planning.copiesFiles = true
  return {
    plan: {
      checkout,
      files: read && files ? [{ source: read.source, folder: trace(files).real }] : [],
      withheld: namedByAll(planning),
      setup,
    },
    digest: digestOf([checkout?.commit, read?.digest, setup]),
  }
}

async function planCheckout({ repo, ref }: Declared, planning: SuitePlanning): Promise<WorkspacePlan['checkout']> {
  if (repo === undefined && ref === undefined) return null
  if (repo === undefined) throw new ConfigError('"workspace.ref" needs "workspace.repo", the repository')
  if (ref === undefined) throw new ConfigError('"workspace.repo" needs "workspace.ref": a commit, a tag or a branch')
  if (!REF.test(ref))
    throw new ConfigError(`"workspace.ref" must be a commit, a tag or a branch; found ${JSON.stringify(ref)}`)
  const { repository, resolve } = await planning.once(`repository ${repo}`, async () => {
    const { places, resolve, ...repository } = await openRepository(repo, planning)
    for (const place of places) hide(trace(place).real, planning)
    return { repository, resolve }
  })
  const commit = await planning.once(`commit ${repo} ${ref}`, () => resolve(ref))
  if (!commit) throw new ConfigError(`${repository.label} has no commit, tag or branch "${ref}"`)
  const notice = `"${ref}" of ${repository.label} can move. To keep today's tasks, write "ref: ${commit}".`
  if (!isPinned(ref)) planning.once(`moving ref ${repo}`, () => planning.notices.add(notice))
  return { repository, commit }
}

function openRepository(repo: string, { shared }: SuitePlanning): Promise<FoundRepository> {
  if (/^https?:\/\/[^/]*@/i.test(repo))
    throw new ConfigError(
      '"workspace.repo" is recorded, so its URL may hold no user or token. Use a credential helper of git',
    )
  const path = repo.startsWith('file:///') && URL.canParse(repo) ? fileURLToPath(repo) : repo
  return shared.once(`repository ${path}`, () => (isRemote(path) ? openUrl(path) : openPath(path, shown(path))))
}

/**
 * A work tree shows a later commit, so no mount may show it. One that holds the project also holds what the agents
 * need to start. Boxes see nothing of that by themselves, so it is enough that no agent is granted it.
 */
function hide(place: string, planning: SuitePlanning): void {
  if (!planning.projects.some((project) => isWithin(project, place))) {
    planning.hidden.add(place)
    return
  }
  const { config, folderOf } = planning.declaration
  for (const [name, { mounts = [], root = [] }] of Object.entries(config.agents ?? {})) {
    const granted = [mounts, root]
      .flat()
      .find((path) => isWithin(place, trace(absolute(folderOf('agents'), path)).real))
    const cause = `"${granted}" would show the agent today's files of "workspace.repo", which may hold a task's answer`
    if (granted) planning.fault(['agents', name], `${cause}. Name only the folders that the agent needs.`)
  }
}
