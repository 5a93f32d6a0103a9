import { existsSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { Source } from '../../contracts/environment.ts'
import type { Recipe, Service } from '../../contracts/image.ts'
import type { TaskSettings } from '../../contracts/task-schema.ts'
import type { EnvironmentSettings, Phases, TaskToml } from '../../contracts/task-toml.ts'
import { DEFAULT_WORKDIR } from '../../environments/host/bare.ts'
import { namedRecipe, readRecipe } from '../../environments/image/build/recipe.ts'
import type { ImagePlan } from '../../environments/image/environment.ts'
import type { Handover } from '../../environments/image/handover.ts'
import type { PodPlan } from '../../environments/image/pod/pod.ts'
import { digestOf } from '../../files/digest.ts'
import { isWithin, trace } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { serviceOf } from './compose/service.ts'
import { readServices } from './compose.ts'
import { IMAGE_FILES } from './docker-files.ts'
import type { Bans } from './internet.ts'

export type Containers = Omit<ImagePlan, 'answer'>

/** The suite's `environment` for one task, with any Dockerfile as an absolute path. */
export type ImageChoice = Exclude<TaskSettings['environment'], 'host'>

class Refusal extends Error {}

/** Whether a folder has a Dockerfile or a compose file. */
export function describesImage(folder: string): boolean {
  return IMAGE_FILES.some((name) => existsSync(join(folder, name)))
}

/** Whether a separate verifier has an image of its own, which then has to hold `/tests`. */
export function bringsTests(folder: string, separate: EnvironmentSettings | null, step: string | null): boolean {
  return separate !== null && Boolean(separate.image ?? recipeOfTests(folder, step))
}

function recipeOfTests(folder: string, step: string | null): string | undefined {
  return [...(step ? [`steps/${step}/tests`] : []), 'tests'].find((tests) => describesImage(join(folder, tests)))
}

/** A package's containers, and those of its separate verifiers. `upload` is its workspace, if no image's recipe takes that. */
export async function readContainers(
  folder: string,
  toml: TaskToml,
  { choice, upload, withheld, bans }: { choice: ImageChoice; upload: Source | null; withheld: string[]; bans: Bans },
): Promise<Containers | { refusal: string }> {
  // A package that is given an image was written for the host's workspace.
  const usual = typeof choice === 'object' ? DEFAULT_WORKDIR : null
  const settings = { ...toml.environment, workdir: toml.environment.workdir ?? usual }
  const read = async (place: string, given: EnvironmentSettings): Promise<Service[]> => {
    const services = await readServices(join(folder, place), given, withheld)
    if ('refusal' in services) throw new Refusal(services.refusal)
    return services
  }
  const ownServices = async (given: EnvironmentSettings): Promise<Service[]> => {
    if (typeof choice !== 'object') return read('environment', given)
    if (choice.dockerfile && isWithin(trace(folder).real, trace(dirname(choice.dockerfile)).real))
      throw new ConfigError(
        'the folder of "environment.dockerfile" is its build context, and holds a task with its tests. Give the Dockerfile a folder of its own',
      )
    return [mainService(await chosenRecipe(choice, given.buildSeconds, withheld))]
  }
  /** As in Harbor: the verifier's own image, else the one that its tests describe, else the agent's. */
  const verifierPod = async (given: EnvironmentSettings, step: string | null): Promise<PodPlan> => {
    const place = recipeOfTests(folder, step) ?? 'tests'
    const shared = { settings: given, bansNetwork: bans.verifier }
    if (bringsTests(folder, given, step)) return { services: await read(place, given), ...shared, upload: null }
    return { services: await ownServices({ ...given, image: settings.image }), ...shared, upload }
  }
  try {
    const services = await ownServices(settings)
    const handoverOf = async ({ verifier, artifacts, name }: Phases & { name?: string }): Promise<Handover> => {
      const missing = [...verifier.collect, ...artifacts].find(
        ({ service }) => !services.some(({ name }) => name === service),
      )
      if (missing) throw new Refusal(`its task.toml names the "service" ${missing.service}, which it does not have`)
      const separate = verifier.separate && (await verifierPod(verifier.separate, name ?? null))
      return { hooks: verifier.collect, artifacts, separate, internet: verifier.network, user: verifier.user }
    }
    const handovers = await Promise.all((toml.steps.length > 0 ? toml.steps : [toml]).map(handoverOf))
    return { services, settings, upload, handovers, bansNetwork: bans.services }
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.message }
    throw error
  }
}

/** The same in every checkout. What is uploaded has a digest of its own. */
export function digestOfPod({ services, settings }: PodPlan): string {
  const { buildSeconds: _, ...rest } = settings
  return digestOf([
    services.map((service) => ({
      ...service,
      recipe: service.recipe.digest,
      volumes: service.volumes.map((volume) => ({ ...volume, files: volume.files?.digest })),
    })),
    rest,
  ])
}

/** The one container of a task that is given an image. */
export function mainService(recipe: Recipe): Service {
  return { ...serviceOf('main', { services: { main: {} } }), env: {}, recipe }
}

export function chosenRecipe(
  { image, dockerfile = '' }: Extract<ImageChoice, object>,
  seconds: number,
  withheld: string[],
): Recipe | Promise<Recipe> {
  if (image) return namedRecipe(image, seconds)
  return readRecipe({
    folder: dirname(dockerfile),
    dockerfile: basename(dockerfile),
    args: {},
    target: null,
    seconds,
    withheld,
  })
}
