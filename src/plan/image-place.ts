import { dirname } from 'node:path'
import type { AnswerFile, EnvironmentPlan } from '../contracts/environment.ts'
import type { Recipe } from '../contracts/image.ts'
import type { EnvironmentSettings } from '../contracts/task-toml.ts'
import type { OwnService, WorkspacePlan } from '../contracts/workspace.ts'
import { DEFAULT_WORKDIR } from '../environments/host/bare.ts'
import { imageObstacle } from '../environments/image/build/obstacles.ts'
import { ImageEnvironment } from '../environments/image/environment.ts'
import type { Handover } from '../environments/image/handover.ts'
import { ImageWorkspace } from '../environments/workspace/in-image.ts'
import { isWithin, trace } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { chosenRecipe, mainService } from '../tasks/package/read-image.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { namedByAll } from './withheld.ts'
import type { PlannedWorkspace } from './workspace.ts'

const SETTINGS: EnvironmentSettings = {
  ...{ image: null, buildSeconds: 3600, workdir: DEFAULT_WORKDIR, env: {}, resources: {}, network: [] },
  ...{ healthCheck: null, skillsDir: null, mcpServers: [] },
}
const HANDOVER: Handover = { hooks: [], artifacts: [], separate: null, internet: [], user: null }
const EMPTY: WorkspacePlan = { checkout: null, files: [], withheld: [], setup: null }

interface ImagePlace {
  choice: { image?: string; dockerfile?: string }
  workspace: PlannedWorkspace | null
  answer: AnswerFile | null
  services: OwnService[]
}

/** An image that a suite names, for a task that is no package. The digest is the image's. */
export async function imagePlace(
  { choice, workspace, answer, services }: ImagePlace,
  planning: SuitePlanning,
): Promise<{ environment: EnvironmentPlan; digest: string; refusal: string | null }> {
  const recipe = await planning.once(`recipe ${JSON.stringify(choice)}`, () => planRecipe(choice, planning))
  const pod = { services: [mainService(recipe)], settings: SETTINGS, bansNetwork: true, upload: null }
  const files = planning.once(
    `image workspace ${recipe.key} ${workspace?.digest}`,
    () => new ImageWorkspace(workspace?.plan ?? EMPTY, pod),
  )
  const obstacle = await planning.shared.once('image obstacle', imageObstacle)
  return {
    environment: {
      kind: 'image',
      imageKey: recipe.key,
      hosts: ['localhost', '[::1]', '0.0.0.0'],
      async open(options) {
        requireNothingHidden(choice.dockerfile, options.hidden)
        const layer = await files.layer(options)
        return ImageEnvironment.open({ ...pod, layer, ownServices: services, answer, handovers: [HANDOVER] }, options)
      },
    },
    digest: recipe.digest,
    refusal: obstacle && `"environment" names an image, but ${obstacle}`,
  }
}

async function planRecipe(choice: ImagePlace['choice'], planning: SuitePlanning): Promise<Recipe> {
  if (choice.dockerfile) {
    const context = trace(dirname(choice.dockerfile)).real
    if (planning.projects.some((project) => isWithin(project, context)))
      throw new ConfigError(contextFault('the project'))
    planning.dependencies.add(context)
  }
  return chosenRecipe(choice, SETTINGS.buildSeconds, namedByAll(planning))
}

/** A Dockerfile could copy it into the image. */
function requireNothingHidden(dockerfile: string | undefined, hidden: readonly string[]): void {
  if (!dockerfile) return
  const context = dirname(dockerfile)
  const inside = hidden.find((path) => path !== context && isWithin(path, context))
  if (inside) throw new InvalidTrial('task_refused', contextFault(`${shown(inside)}, which no agent may read`))
}

function contextFault(held: string): string {
  return `the folder of "environment.dockerfile" is its build context, and holds ${held}. Give the Dockerfile a folder of its own`
}
