import { join, resolve } from 'node:path'
import type { Evidence } from '../../../contracts/context.ts'
import type { Source } from '../../../contracts/environment.ts'
import type { Image, Service } from '../../../contracts/image.ts'
import type { BoxEvent, Resources } from '../../../contracts/isolation.ts'
import type { EnvironmentSettings } from '../../../contracts/task-toml.ts'
import type { OwnService } from '../../../contracts/workspace.ts'
import { digestOf } from '../../../files/digest.ts'
import { offThread } from '../../../files/off-thread.ts'
import { isWithin } from '../../../files/paths.ts'
import { Stamps } from '../../../files/tree/stamps.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import { declaredEnv } from '../../declared-env.ts'
import { scratchRoot } from '../../scratch.ts'
import { startOwnServices } from '../../services/in-image.ts'
import type { RunningService } from '../../services/start.ts'
import { imageOf } from '../build/index.ts'
import { Container, type ContainerPlan, volumeFolder } from '../container/container.ts'
import { openPorts } from '../container/program.ts'
import type { TopLayer } from '../container/top-layer.ts'
import { addressOf, hostsFile, linkContainers, namesOf } from './network.ts'
import { startServices } from './services.ts'

const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'

const layerMaker = offThread<typeof import('../container/top-layer.ts')>('environments/image/container/top-layer.ts')
const stager = offThread<typeof import('../../host/stage.ts')>('environments/host/stage.ts')
let serial = 0
const topLayers = new Map<string, Promise<{ folder: string; leftOut: string[] }>>()

/** The containers of a task, or of its separate verifier. */
export interface PodPlan {
  /** `main` comes first. */
  services: Service[]
  settings: EnvironmentSettings
  /** True if the task allows its services no network, whatever the suite grants. */
  bansNetwork: boolean
  /** An author's files that go into the working directory of `main`. */
  upload: Source | null
  /** The host folder of a layer that `main` has over all others. */
  layer?: string
  /** The suite's `services`. */
  ownServices?: OwnService[]
}

export interface PodOptions extends Pick<ContainerPlan, 'scratch' | 'from' | 'removes' | 'scorersMounts' | 'reached'> {
  resources: Resources
  /** The links to the host's files in `main`, and the mounts among them, which have to be there. */
  links: TopLayer['links']
  mounts: string[]
  /** What a scorer will be granted. Its ports are opened before any program could take them. */
  scorerGrants: { network: string[]; internet: string[] }
  /** The listed hosts that its services may reach. */
  network: string[]
  /** The names of the secrets that `${NAME}` may read. */
  secrets: string[]
  evidence: Pick<Evidence, 'log'>
  signal: AbortSignal
}

/** Running containers that reach each other by name. */
export class Pod {
  /** By their services' names. */
  readonly containers = new Map<string, Container>()
  ownServices: RunningService[] = []
  /** Hears of a crossed limit in any of them. */
  onEvent: ((event: BoxEvent) => void) | null = null

  /** Resolves when every service is up and healthy. */
  static async start(plan: PodPlan, options: PodOptions): Promise<Pod> {
    const pod = new Pod()
    try {
      await pod.#create(plan, options)
      await openPorts(pod.main, options.scorerGrants)
      const declared = new Map(pod.containers)
      pod.ownServices = await startOwnServices(plan.ownServices ?? [], pod.containers, options)
      if (!options.from) await startServices(declared, plan.settings.healthCheck, options)
      return pod
    } catch (error) {
      void pod.close()
      throw error
    }
  }

  get main(): Container {
    return this.containers.get('main') as Container
  }

  /** The host's ids of all that runs in it. */
  processes(): number[] {
    return [...this.containers.values()].flatMap((container) => container.processes())
  }

  /** `main` goes last, since it removes folders that the others use. */
  async close(): Promise<void> {
    const [main, ...sidecars] = this.containers.values()
    await Promise.all(sidecars.map((container) => container.close()))
    await main?.close()
  }

  async #create(plan: PodPlan, options: PodOptions): Promise<void> {
    const { services } = plan
    const images = await imagesOf(plan, options.signal)
    // A separate verifier's pod shares none with the agent's.
    const volumes = join(options.scratch, `volumes${serial++}`)
    await stageBoundFiles(services, volumes)
    for (const [index, service] of services.entries()) {
      const joins = index > 0 ? this.main.holder : services.length > 1 ? 'hub' : null
      const own = await containerPlan(plan, service, images[index] as Image, options)
      const container = await Container.start({ ...own, volumes, joins, onEvent: (event) => this.onEvent?.(event) })
      this.containers.set(service.name, container)
    }
    if (services.length > 1) await linkContainers([...this.containers.values()])
  }
}

/** In the order of its services. */
export function imagesOf({ services }: PodPlan, signal: AbortSignal): Promise<Image[]> {
  return Promise.all(services.map(({ recipe }) => imageOf(recipe, signal)))
}

async function stageBoundFiles(services: Service[], folder: string): Promise<void> {
  const byName = new Map(services.flatMap(({ volumes }) => volumes.map(({ name, files }) => [name, files?.source])))
  for (const [name, source] of byName) {
    if (source)
      await stager.stage({ root: volumeFolder(folder, name), source, stamps: Stamps.blank(source.entries), moves: {} })
  }
}

async function containerPlan(
  { services, settings, upload, layer: prepared }: PodPlan,
  service: Service,
  image: Image,
  { scratch, resources, secrets, evidence, ...options }: PodOptions,
): Promise<Omit<ContainerPlan, 'volumes' | 'joins' | 'onEvent'>> {
  const isMain = service.name === 'main'
  const workdir = resolve('/', (isMain ? settings.workdir : null) ?? service.workdir ?? image.workdir ?? '')
  const hostname = service.hostname ?? service.name
  const placesOf = (isFolder: boolean): string[] =>
    service.volumes.flatMap(({ at, files }) => ((files?.isFolder ?? true) === isFolder ? at : []))
  const layer: TopLayer = {
    imageRoot: image.root,
    folders: [workdir, ...placesOf(true)],
    files: {
      ...Object.fromEntries(placesOf(false).map((at) => [at, ''])),
      '/etc/hosts': hostsFile(services),
      '/etc/hostname': `${hostname}\n`,
      '/etc/resolv.conf': '',
    },
    links: isMain ? options.links : {},
    upload: isMain && upload ? { source: upload, to: workdir } : null,
  }
  const { folder, leftOut } = await topLayerOf(layer)
  const isLinked = (mount: string): boolean =>
    Object.keys(layer.links).some((link) => isWithin(mount, link) && !leftOut.includes(link))
  const hiddenMount = options.mounts.find((mount) => isMain && !isLinked(mount))
  if (hiddenMount) {
    const cause = `the mount ${hiddenMount} cannot have its path in the image, which has files of its own there`
    throw new InvalidTrial('task_refused', `${cause}. Move it to a folder that the image lacks.`)
  }
  const declared = { ...service.env, ...(isMain && settings.env) }
  const { env, path } = declaredEnv(declared, secrets, String, evidence.log('unset-variables.log'))
  return {
    ...{ service, image, workdir, scratch, resources },
    ownLayers: isMain && prepared ? [prepared, folder] : [folder],
    env: { HOSTNAME: hostname, ...image.env, ...env, PATH: path.join(':') || image.env.PATH || DEFAULT_PATH },
    neighbours: ['0.0.0.0', ...services.flatMap((other) => [...namesOf(other), addressOf(services, other)])],
    grants: { network: options.network, internet: settings.network },
    reached: options.reached,
    scorersMounts: options.scorersMounts,
    from: isMain ? options.from : null,
    removes: isMain ? options.removes : [],
  }
}

/** All the trials of a task share one. */
function topLayerOf(layer: TopLayer): Promise<{ folder: string; leftOut: string[] }> {
  const key = digestOf([{ ...layer, upload: null }, layer.upload?.source.tree.id, layer.upload?.to])
  const folder = join(scratchRoot(), `top${topLayers.size}`)
  const made = topLayers.get(key) ?? layerMaker.makeTopLayer(folder, layer).then((leftOut) => ({ folder, leftOut }))
  topLayers.set(key, made)
  return made
}
