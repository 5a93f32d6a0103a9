import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { EnvironmentOptions, Source } from '../../contracts/environment.ts'
import type { BoxEvent, ChosenMode } from '../../contracts/isolation.ts'
import type { WorkspacePlan } from '../../contracts/workspace.ts'
import { WORKSPACE } from '../../evidence/work/work.ts'
import { digestOf } from '../../files/digest.ts'
import { trace } from '../../files/paths.ts'
import { relocate } from '../../files/relocate.ts'
import { failAs, InvalidTrial } from '../../validity/invalid-trial.ts'
import { movesOf } from '../host/bare.ts'
import { cacheFolder } from '../image/build/cache.ts'
import { chooseIsolation } from '../index.ts'
import { resourcesFor } from '../limits/capacity.ts'
import { runProgram } from '../run-program.ts'
import { SharedJob } from '../shared-job.ts'
import { shellCommand } from '../shell.ts'
import { cachedFolder } from './cached-folder.ts'
import { contentsOf, runSetup, SETUP_SECONDS, trees } from './prepare.ts'

/** The files with which trials on the host start. They are made for the first trial that needs them. */
export class HostWorkspace {
  readonly #plan: WorkspacePlan
  readonly #workdir: string
  /** Gives the files themselves, or their folder in the cache. */
  readonly #job = new SharedJob<Source | string>()
  /** A run may have hundreds of large listings, so each stays in memory only while it is in use. */
  #listing: WeakRef<Source> | undefined

  constructor(plan: WorkspacePlan, workdir: string) {
    this.#plan = plan
    this.#workdir = workdir
  }

  async source(options: EnvironmentOptions): Promise<Source> {
    const make = (signal: AbortSignal) => this.#make({ ...options, signal }).catch(failAs('setup_failed'))
    const made = await this.#job.result(make, options.signal)
    if (typeof made !== 'string') return made
    const source = this.#listing?.deref() ?? (await trees.readListing(made))
    this.#listing = new WeakRef(source)
    return source
  }

  async #make(options: EnvironmentOptions): Promise<Source | string> {
    const { checkout, setup } = this.#plan
    const contents = await contentsOf(this.#plan, options.hidden)
    if (contents.files && !checkout && !setup) return contents.files
    const { isolation, scorerGrants, signal } = options
    const host = [isolation.mode, this.#workdir, scorerGrants.mounts, process.platform, process.arch, process.version]
    // The listing names the cache's own path.
    const key = digestOf([trace(cacheFolder()).real, contents.key, setup && [setup, host]])
    const fill = async (made: string, draft: string): Promise<void> => {
      await contents.write(made, draft)
      if (setup) await this.#setUp(setup, join(made, WORKSPACE), draft, options)
      await trees.saveListing(made, join(cacheFolder(), 'workspaces', key))
    }
    return cachedFolder('workspaces', key, fill, signal)
  }

  /** Its result serves every trial, so it gets nothing of the one that came first: neither its limits nor its secrets. */
  async #setUp(
    { command, network }: NonNullable<WorkspacePlan['setup']>,
    folder: string,
    draft: string,
    options: EnvironmentOptions,
  ): Promise<void> {
    const { hidden, scorerGrants, signal } = options
    const isolation = await chooseIsolation([options.isolation.mode as ChosenMode])
    const [scratch, temporary] = [join(draft, 'scratch'), join(draft, 'tmp')]
    for (const path of [scratch, temporary]) mkdirSync(path)
    const workspace = { host: folder, at: this.#workdir, writable: true }
    const binds = [workspace, { host: temporary, at: '/tmp', writable: true }]
    const words = shellCommand(relocate(command, movesOf(options, [workspace])))
    await runSetup(draft, async (log) => {
      const crossed: BoxEvent[] = []
      const limits = {
        resources: resourcesFor({}),
        onEvent: (event: BoxEvent) => event !== 'cgroup' && crossed.push(event),
      }
      const grants = { programs: [], mounts: scorerGrants.mounts, network, env: {}, path: [] }
      const box = await isolation.open({ ...grants, scratch, binds, cwd: folder, hidden, limits })
      const timeoutMs = SETUP_SECONDS * 1000
      const end = await runProgram(box, words, { stdout: log, stderr: log, input: '', signal, timeoutMs })
      if (end.code !== 0 && crossed.length > 0)
        throw new InvalidTrial('setup_failed', `"workspace.setup" ran out of ${crossed[0]?.replace('host_', '')}`)
      return { ...end, refused: box.refused }
    })
  }
}
