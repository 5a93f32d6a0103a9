import { dirname } from 'node:path'
import type { ModelChoice } from '../contracts/chat.ts'
import type { EnvironmentPlan } from '../contracts/environment.ts'
import type { Grants, Step } from '../contracts/plan.ts'
import type { Tags } from '../contracts/task.ts'
import type { TaskEntry, TaskSettings } from '../contracts/task-schema.ts'
import type { OwnService } from '../contracts/workspace.ts'
import { digestOf } from '../files/digest.ts'
import { verifierScorer } from '../scorers/verifier/index.ts'
import { idOf } from '../tasks/package/folder.ts'
import { digestsV1, packageTask, taskOfSteps } from '../tasks/package/index.ts'
import { prepareStep } from '../tasks/package/prepare-step.ts'
import { digestOfPod } from '../tasks/package/read-image.ts'
import { type Package, type PackageTurn, readPackage } from '../tasks/package/read-package.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { hostPlace } from './host-place.ts'
import type { SuitePlanning } from './planning.ts'
import { planServices, servicesRefusal } from './services.ts'
import { verifierModelOf } from './side-models.ts'
import { settingsOf, type TaskParts } from './task-settings.ts'
import { namedByTreatments } from './withheld.ts'
import type { PlannedWorkspace } from './workspace.ts'

type TurnParts = Pick<Step, 'task' | 'scorers'> & { turn: PackageTurn }

/** Splits a package into its task, its environment and its scorer. */
export async function packageParts(
  folder: string,
  entry: TaskEntry,
  grants: Grants,
  planning: SuitePlanning,
): Promise<TaskParts> {
  const settings = settingsOf(entry, planning)
  const { dockerfile } = typeof settings.environment === 'object' ? settings.environment : {}
  if (dockerfile) planning.dependencies.add(dirname(dockerfile))
  const withheld = namedByTreatments(folder, planning)
  const key = `package ${JSON.stringify([folder, settings.environment, settings.internet, settings.answer_file, withheld])}`
  const pack = await planning.shared.once(key, () => readPackage(folder, settings, withheld))
  if (!('folder' in pack)) return refusedParts(folder, pack.refusal, pack.tags)

  if (pack.containers && settings.workspace)
    return refusedParts(
      folder,
      'it runs in an image, whose files "workspace" cannot replace. Set "environment: host", or "workspace: {}" on its entry',
    )

  const services = planServices(settings)
  const workspace = settings.workspace && (await workspaceOf(pack, settings.workspace, planning))
  const added = { ...(workspace && { workspace: workspace.digest }), ...(services.length > 0 && { services }) }
  const judge = await verifierModelOf(planning)
  const turns = pack.turns.map((turn, index) => turnParts({ ...pack, ...turn }, index, grants, added, judge))
  const shared = {
    environment: environmentOf(pack, workspace, services, planning),
    reward: settings.reward ?? null,
    refusal:
      networkRefusal(pack, grants, planning) ?? (pack.containers ? null : await servicesRefusal(services, planning)),
  }
  if (pack.steps.length > 0) return { ...shared, ...stepParts(pack, turns) }
  const { turn, ...parts } = turns[0] as TurnParts
  const earlierDigests = (Object.keys(added).length > 0 ? [] : digestsV1(turn)).map(({ task, tests }) => ({
    version: 1,
    digest: task,
    verifier_digest: tests,
  }))
  return { ...shared, ...parts, earlierDigests }
}

/** `added` covers what the suite adds to its environment. */
function turnParts(turn: PackageTurn, index: number, grants: Grants, added: object, judge?: ModelChoice): TurnParts {
  const { tests, answer, containers } = turn
  const { seconds, network: internet, user, separate } = turn.verifier
  const env = { ...(separate ?? turn.environment).env, ...turn.verifier.env }
  const verifier = {
    source: tests.source,
    entry: tests.entry,
    seconds,
    env,
    grants,
    internet,
    user,
    judge,
    answerPath: answer?.path ?? null,
  }
  const handover = (containers?.handovers.slice(index, index + 1) ?? []).map(({ separate, ...rest }) => [
    rest,
    separate && digestOfPod(separate),
  ])
  return {
    turn,
    task: packageTask(turn, {
      environment: containers ? [digestOfPod(containers), turn.agent.user] : 'host',
      ...added,
    }),
    scorers: [verifierScorer(verifier, digestOf([tests.digest, seconds, env, ...internet, ...handover]))],
  }
}

function stepParts(pack: Package, turns: TurnParts[]): Pick<TaskParts, 'task' | 'scorers' | 'steps'> {
  const list = pack.steps.map((step, index): Step => {
    const { turn, task, scorers } = turns[index] as TurnParts
    return {
      name: step.name,
      minReward: step.minReward,
      task,
      scorers,
      prepare: (context) => prepareStep(turn, step, context),
    }
  })
  const settings = pack.steps.map(({ name, minReward, healthCheck }, index) => [
    name,
    minReward,
    healthCheck,
    pack.turns[index]?.stepFiles?.digest,
  ])
  return {
    task: taskOfSteps(
      list.map(({ task }) => task),
      [settings, pack.rewardOfSteps, pack.environment.network],
    ),
    scorers: list.flatMap(({ scorers }) => scorers),
    steps: { list, reward: pack.rewardOfSteps },
  }
}

/** The package's own files go over the suite's. */
async function workspaceOf(
  pack: Package,
  declared: NonNullable<TaskSettings['workspace']>,
  planning: SuitePlanning,
): Promise<PlannedWorkspace> {
  const { plan, digest } = await (await import('./workspace.ts')).planWorkspace(declared, planning)
  const files = [...plan.files, { source: pack.workspace.source, folder: null }]
  return { plan: { ...plan, files }, digest: digestOf([digest, pack.workspace.digest]) }
}

function environmentOf(
  { containers, workdir, answer, ...pack }: Package,
  workspace: PlannedWorkspace | undefined,
  services: OwnService[],
  planning: SuitePlanning,
): EnvironmentPlan {
  if (!containers)
    return hostPlace({ workspace: workspace ?? pack.workspace.source, workdir, answer, services }, planning)
  return {
    kind: 'image',
    imageKey: containers.services.find(({ name }) => name === 'main')?.recipe.key,
    hosts: ['localhost', '[::1]', '0.0.0.0', ...containers.services.flatMap(({ name, aliases }) => [name, ...aliases])],
    async open(options) {
      const { ImageEnvironment } = await import('../environments/image/environment.ts')
      return ImageEnvironment.open({ ...containers, ownServices: services, answer }, options)
    },
  }
}

/** A task's own ban always holds. Calls through the gateway are no part of it. */
function networkRefusal({ bansNetwork }: Package, grants: Grants, { declaration }: SuitePlanning): string | null {
  const [agent] = Object.entries(declaration.config.agents ?? {}).find(([, { network }]) => network?.length) ?? []
  const owners = [
    ...Object.values(declaration.config.agents ?? {}),
    ...Object.values(declaration.config.treatments ?? {}),
  ]
  const hasUrl = owners.some(({ mcp_servers = {} }) => Object.values(mcp_servers).some(({ url }) => url))
  const granted =
    (bansNetwork.agent && hasUrl && 'a "url" in "mcp_servers"') ||
    (bansNetwork.agent && agent && `the agent "${agent}"`) ||
    (bansNetwork.verifier && grants.network.length > 0 && 'the verifier')
  return granted
    ? `its task.toml bans the network ("network_mode" or "allow_internet"), and ${granted} has "network" grants`
    : null
}

/** A package that is listed and never opened. */
function refusedParts(folder: string, refusal: string, tags?: Tags): TaskParts {
  const open = (): never => {
    throw new InvalidTrial('task_refused', refusal)
  }
  const task = {
    id: idOf(folder),
    kind: 'artefact' as const,
    digest: digestOf(refusal),
    tags,
    files: [folder],
    folder,
    limits: {},
    open,
  }
  return { task, environment: { kind: 'host', open }, scorers: [], reward: null, refusal }
}
