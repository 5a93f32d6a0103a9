import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type {
  BoxGrants,
  Environment,
  EnvironmentOptions,
  PlacedFiles,
  Placement,
  Source,
} from '../../contracts/environment.ts'
import type { Bind, Box } from '../../contracts/isolation.ts'
import { type Moves, relocate } from '../../files/relocate.ts'
import { scratchRoot } from '../scratch.ts'
import { type CopyOrder, takeCopy } from './copies.ts'

export const DEFAULT_WORKDIR = '/workspace'

/** The host's tools and an empty workspace. Its files are not scored, so it keeps none. */
export class BareEnvironment implements Environment {
  workspace: Bind
  readonly reached: Set<string>
  protected readonly options: EnvironmentOptions
  readonly #placements = new Set<Placement>()
  #workspaces = 0

  constructor(options: EnvironmentOptions, workspace?: Bind) {
    this.options = options
    this.reached = options.reached
    this.workspace = workspace ?? this.#newWorkspace()
  }

  get folders(): string[] {
    return [...this.#placements].map(({ root }) => root)
  }

  get sources(): Source[] {
    return [...this.#placements].map(({ source }) => source)
  }

  /** What every box gets. */
  protected get binds(): Bind[] {
    return [this.workspace]
  }

  /** How `place` makes its copies. */
  protected get placing(): Pick<CopyOrder, 'parent' | 'reuseAs' | 'mayOverlay'> {
    const { mapsPaths } = this.options.isolation
    // Where paths are rewritten, the copy names this attempt's workspace, and so fits no other.
    return { parent: placedFolder(), reuseAs: mapsPaths ? '' : null, mayOverlay: mapsPaths }
  }

  scriptCommand(script: string): string[] {
    return ['bash', script]
  }

  async variablesOfScorers(): Promise<Record<string, string>> {
    return {}
  }

  pathOf({ at, host }: Bind): string {
    return this.options.isolation.mapsPaths ? (at ?? host) : host
  }

  relocate(text: string, more: Bind[] = []): string {
    return relocate(text, movesOf(this.options, [...this.binds, ...more]))
  }

  clearWorkspace(): void {
    this.workspace = this.#newWorkspace()
  }

  async place({ source, binds }: PlacedFiles): Promise<Placement> {
    const bindsIn = (root: string): Bind[] =>
      binds.map(({ folder, ...bind }) => ({ ...bind, host: join(root, folder) }))
    const movesFor = (root: string): Moves => movesOf(this.options, [...this.binds, ...bindsIn(root)])
    const copy = await takeCopy({ source, movesFor, ...this.placing })
    const placement: Placement = {
      root: copy.root,
      source,
      binds: bindsIn(copy.root),
      release: () => void (this.#placements.delete(placement) && copy.giveBack()),
    }
    this.#placements.add(placement)
    return placement
  }

  openBox(user: 'agent' | 'scorer', grants: BoxGrants): Promise<Box> {
    const { isolation, scratch, hidden } = this.options
    const binds = [...this.binds, ...grants.binds]
    return isolation.open({ ...grants, binds, scratch, hidden, cwd: this.workspace.host, forScorer: user === 'scorer' })
  }

  freeze: Environment['freeze'] = async () => null
  restore: Environment['restore'] = async () => {}
  thaw: Environment['thaw'] = async () => null

  close(): void {
    for (const placement of this.#placements) placement.release()
  }

  #newWorkspace(): Bind {
    const host = join(this.options.scratch, `workspace-${++this.#workspaces}`)
    mkdirSync(host)
    return { host, at: DEFAULT_WORKDIR, writable: true }
  }
}

/** Holds every copy of files that are no part of an agent's work. */
export function placedFolder(): string {
  return join(scratchRoot(), 'placed')
}

/** The paths to replace in instructions and scripts, where a mode cannot mount these binds. */
export function movesOf({ isolation }: EnvironmentOptions, binds: Bind[]): Moves {
  return isolation.mapsPaths ? {} : Object.fromEntries(binds.map(({ at, host }) => [at ?? host, host]))
}
