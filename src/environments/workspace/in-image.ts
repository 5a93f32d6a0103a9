import { mkdirSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import type { EnvironmentOptions } from '../../contracts/environment.ts'
import type { WorkspacePlan } from '../../contracts/workspace.ts'
import { WORKSPACE } from '../../evidence/work/work.ts'
import { toBytes } from '../../files/byte-paths.ts'
import { digestOf } from '../../files/digest.ts'
import { failAs } from '../../validity/invalid-trial.ts'
import { runCommand } from '../image/container/commands.ts'
import { type Container, TAR_OPTIONS } from '../image/container/container.ts'
import { quoteBytes } from '../image/container/quote.ts'
import { podOptions } from '../image/pod/options.ts'
import { imagesOf, Pod, type PodPlan } from '../image/pod/pod.ts'
import { resourcesFor } from '../limits/capacity.ts'
import { SharedJob } from '../shared-job.ts'
import { shellCommand } from '../shell.ts'
import { cachedFolder } from './cached-folder.ts'
import { contentsOf, runSetup, SETUP_SECONDS } from './prepare.ts'

const LAYER = 'layer'

/**
 * A layer over an image, with the workspace's files and all that its set-up changed, anywhere in the image.
 * It is made for the first trial that needs it, and lies below the overlay of each.
 */
export class ImageWorkspace {
  readonly #plan: WorkspacePlan
  readonly #pod: PodPlan
  readonly #job = new SharedJob<string>()

  constructor(plan: WorkspacePlan, pod: PodPlan) {
    this.#plan = plan
    this.#pod = { ...pod, ownServices: [], bansNetwork: false }
  }

  /** The layer's folder on the host. */
  layer(options: EnvironmentOptions): Promise<string> {
    const make = (signal: AbortSignal) => this.#make({ ...options, signal }).catch(failAs('setup_failed'))
    return this.#job.result(make, options.signal)
  }

  async #make(options: EnvironmentOptions): Promise<string> {
    const { setup } = this.#plan
    const { signal } = options
    const [image] = await imagesOf(this.#pod, signal)
    const contents = await contentsOf(this.#plan, options.hidden)
    const fill = async (made: string, draft: string): Promise<void> => {
      const scratch = join(draft, 'scratch')
      mkdirSync(scratch)
      await contents.write(scratch, draft)
      const pod = await this.#startPod({ ...options, scratch })
      try {
        await pod.main.run(copyIn(pod.main))
        const words = shellCommand(setup?.command ?? '')
        if (setup) await runSetup(draft, (log) => runCommand(pod.main, { words, seconds: SETUP_SECONDS, log, signal }))
        await pod.main.endAll()
        const pack = `tar ${TAR_OPTIONS} -cSf - -C state/upper .`
        await pod.main.run(
          `mkdir /attempt/${LAYER} && (set -o pipefail; ${pack} | tar ${TAR_OPTIONS} -xpf - -C /attempt/${LAYER})`,
        )
      } finally {
        await pod.close()
      }
      renameSync(join(scratch, LAYER), join(made, LAYER))
    }
    const key = digestOf([image?.digest, this.#pod.settings.workdir, contents.key, setup])
    return join(await cachedFolder('workspace-layers', key, fill, signal), LAYER)
  }

  /** Its result serves every trial, so it gets nothing of the one that came first: no limit, mount or secret. */
  async #startPod(options: EnvironmentOptions): Promise<Pod> {
    const own: EnvironmentOptions = {
      ...options,
      scorerGrants: { mounts: [], secrets: [], network: this.#plan.setup?.network ?? [] },
      resources: resourcesFor({}),
      reached: new Set(),
      evidence: { log: () => ({ write() {} }) },
    }
    const choices = { hasAgent: false, from: null, removes: [], internet: [] }
    return Pod.start(this.#pod, await podOptions(this.#pod, own, choices))
  }
}

/** The image's user owns the workspace, or could not work in it. */
function copyIn(container: Container): string {
  const { uid, gid } = container.userOf()
  const place = quoteBytes(`/merged${container.layers.resolve(toBytes(container.plan.workdir))}`)
  return `cp -RP --preserve=mode,timestamps,links --remove-destination /attempt/${WORKSPACE}/. ${place} && chown -hR ${uid}:${gid} ${place}`
}
