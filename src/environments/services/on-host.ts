import { once } from 'node:events'
import { join } from 'node:path'
import which from 'which'
import type { EnvironmentOptions, Source } from '../../contracts/environment.ts'
import type { Box, Isolation, Policy } from '../../contracts/isolation.ts'
import type { OwnService } from '../../contracts/workspace.ts'
import { WORKSPACE } from '../../evidence/work/work.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { type Copy, takeCopy } from '../host/copies.ts'
import { type Group, openGroup } from '../launcher/client.ts'
import { keepStderr, runProgram } from '../run-program.ts'
import { scratchRoot, spoolRoot } from '../scratch.ts'
import { SHELL } from '../shell.ts'
import { searchPath } from '../variables.ts'
import { type RunningService, type ServicePlace, startService } from './start.ts'

/** Keeps a network with only a loopback, until its input ends. */
const HOLDER = ['bwrap', '--unshare-user', '--unshare-net', '--die-with-parent', '--bind', '/', '/']

/**
 * One trial's services in the Linux sandbox. Each has a box of its own, and together they have a copy of the workspace
 * that the agent never sees. They share only a network with the agent and the scorers.
 */
export class HostServices {
  readonly copy: Copy
  readonly running: RunningService[] = []
  readonly #options: EnvironmentOptions
  readonly #holder: Group = openGroup(() => {}, undefined)
  readonly #boxes: Box[] = []
  #network = 0

  static async start(
    services: OwnService[],
    source: Source,
    workdir: string,
    options: EnvironmentOptions,
  ): Promise<HostServices> {
    const order = { source, parent: scratchRoot(), movesFor: () => ({}), reuseAs: 'true', mayOverlay: true }
    const started = new HostServices(await takeCopy(order), options)
    try {
      await started.#openNetwork()
      for (const service of services) {
        const place = await started.#placeFor(service, workdir)
        started.running.push(await startService(service, place, { ...options, network: started.#network }))
      }
      return started
    } catch (error) {
      started.close()
      throw error
    }
  }

  private constructor(copy: Copy, options: EnvironmentOptions) {
    this.copy = copy
    this.#options = options
  }

  /** The attempt's isolation, with every box on the services' network. */
  get isolation(): Isolation {
    const { isolation } = this.#options
    return { ...isolation, open: (policy) => isolation.open({ ...policy, sharesNetworkWith: this.#network }) }
  }

  close(): void {
    void Promise.allSettled([this.#holder, ...this.#boxes].map((box) => box.close())).then(this.copy.giveBack)
  }

  async #openNetwork(): Promise<void> {
    const command = [...HOLDER, SHELL, '-c', 'echo $$; read -r _']
    const holder = this.#holder.spawn({ command, cwd: '/', env: { PATH: searchPath() }, spool: spoolRoot() })
    const complaint = keepStderr(holder, { write() {} })
    const said = await Promise.race([once(holder.stdout, 'data'), holder.exited.then(() => null)])
    if (!said) throw new InvalidTrial('host_error', `no network could be made for the services: ${complaint()}`)
    this.#network = Number(String(said[0]))
  }

  async #placeFor({ command, ready, env }: OwnService, workdir: string): Promise<ServicePlace> {
    const { scratch, hidden } = this.#options
    const cwd = join(this.copy.root, WORKSPACE)
    const binds = Object.entries({ [workdir]: cwd, '/tmp': join(this.copy.root, 'tmp') }).map(([at, host]) => ({
      host,
      at,
      writable: true,
    }))
    const programs = await programsOf([command, ready ?? ''])
    // An agent can make a database read files, so a service gets none of the verifier's grants.
    const policy: Policy = {
      scratch,
      hidden,
      cwd,
      binds,
      env,
      programs,
      mounts: [],
      network: [],
      path: [],
      avoidsRoot: true,
    }
    const open = async (): Promise<Box> => {
      const box = await this.isolation.open(policy)
      this.#boxes.push(box)
      return box
    }
    return {
      processes: () => this.#boxes.flatMap((box) => box.processes() ?? []),
      run: async (words, { log, signal, seconds }) =>
        runProgram(await open(), words, {
          stdout: log,
          stderr: log,
          input: '',
          signal,
          timeoutMs: seconds && seconds * 1000,
        }),
    }
  }
}

/** The program that each command starts with, which may be installed outside the system's folders. */
async function programsOf(commands: string[]): Promise<string[]> {
  const names = commands.flatMap((command) => command.match(/(?<=(^|[;&|\n])\s*)[\w/][\w./+-]*(?=\s|$)/g) ?? [])
  const found = await Promise.all(names.map((name) => which(name, { path: searchPath(), nothrow: true })))
  return found.flatMap((path) => (path?.startsWith('/') ? path : []))
}
