import { join } from 'node:path'
import type { AnswerFile, BoxGrants, Environment, EnvironmentOptions, Source } from '../../contracts/environment.ts'
import type { Bind, Box } from '../../contracts/isolation.ts'
import { ARTIFACTS, WORKSPACE } from '../../evidence/work/work.ts'
import { toBytes } from '../../files/byte-paths.ts'
import { offThread } from '../../files/off-thread.ts'
import { trace } from '../../files/paths.ts'
import { removeTreeAsync } from '../../files/remove-tree.ts'
import { SCORER_PLACES } from '../places.ts'
import { scratchRoot } from '../scratch.ts'
import type { HostServices } from '../services/on-host.ts'
import { BareEnvironment, movesOf, placedFolder } from './bare.ts'
import { type Copy, type LaidOut, takeCopy } from './copies.ts'
import type { ReadyWork } from './freeze.ts'
import { WORK_FILE } from './frozen-work.ts'
import type { LinkView } from './links.ts'

/** Agents and scorers share these, where they can be mounted. Elsewhere the host's own are not replaced. */
const TEMPORARY = { tmp: '/tmp', 'var-tmp': '/var/tmp' }

export interface StagedFiles {
  /** The workspace, and the empty side folders. */
  source: Source
  workdir: string
  answer: AnswerFile | null
  /** They are running, and end with the environment. */
  services: HostServices | null
}

const freezer = offThread<typeof import('./freeze.ts')>('environments/host/freeze.ts')
const thawer = offThread<typeof import('./thaw.ts')>('environments/host/thaw.ts')

/** The host's tools, and a copy of an author's files in which first the agent and then the scorers work. */
export class StagedEnvironment extends BareEnvironment {
  readonly #files: StagedFiles
  readonly #copy: Copy
  #agent: { box: Box; grants: BoxGrants } | null = null
  #ready: ReadyWork | null = null

  static async open(files: StagedFiles, options: EnvironmentOptions): Promise<Environment> {
    const { mapsPaths } = options.isolation
    const movesFor = (root: string) => movesOf(options, namedBinds(root, files.workdir))
    const copy = await takeCopy({
      source: files.source,
      parent: scratchRoot(),
      movesFor,
      reuseAs: String(mapsPaths),
      mayOverlay: mapsPaths,
    })
    return new StagedEnvironment(files, copy, options)
  }

  private constructor(files: StagedFiles, copy: Copy, options: EnvironmentOptions) {
    super(options, namedBinds(copy.root, files.workdir)[0])
    this.#files = files
    this.#copy = copy
  }

  override get folders(): string[] {
    return [...this.#copies.map(({ root }) => root), ...super.folders]
  }

  get downService(): string | undefined {
    return this.#files.services?.running.find((service) => service.isDown())?.name
  }

  get keepsTraces(): boolean {
    return this.#files.services !== null
  }

  override get sources(): Source[] {
    return [...this.#copies.map(({ source }) => source), ...super.sources]
  }

  protected override get binds(): Bind[] {
    const { root } = this.#copy
    const temporary = this.options.isolation.mapsPaths ? Object.entries(TEMPORARY) : []
    const others = [...temporary.map(([folder, at]) => ({ folder, at })), ...(this.#ready?.adopted ?? [])]
    const binds = others.map(({ folder, at }) => ({ host: join(root, folder), at, writable: true }))
    return [...namedBinds(root, this.#files.workdir), ...binds]
  }

  override async openBox(user: 'agent' | 'scorer', grants: BoxGrants): Promise<Box> {
    if (user === 'agent') await this.#reopen()
    const isLent = user === 'scorer' && this.#ready?.needsAgentsGrants
    const { mounts, programs, bounds } = this.options.agentGrants
    const more = isLent && {
      mounts: [...grants.mounts, ...mounts],
      programs: [...grants.programs, ...programs],
      bounds,
    }
    const box = await super.openBox(user, { ...grants, ...more })
    if (user === 'agent') this.#agent = { box, grants }
    return box
  }

  override freeze: Environment['freeze'] = async (finalText, evidence) => {
    const agentFolders = this.#agentFolders()
    const { frozen, kept, ...ready } = await freezer.freeze({
      copy: this.#laidOut,
      view: { ...(await this.#view()), agentsOwn: Object.keys(agentFolders) },
      agentFolders,
      answer: this.#files.answer,
      finalText,
      hasServices: this.keepsTraces,
      destination: evidence?.destination ?? null,
      scratch: this.options.scratch,
    })
    evidence?.add(kept)
    this.#ready = ready
    return frozen
  }

  override restore: Environment['restore'] = async () => {
    if (this.#ready) await freezer.restore(this.#laidOut, this.#ready.work)
  }

  override thaw: Environment['thaw'] = async ({ artefacts }, folder) => {
    const listed = artefacts.find(({ path }) => path === WORK_FILE)
    const thawed = listed && (await thawer.thaw(this.#laidOut, await this.#view(), folder, listed.sha256))
    this.#ready = thawed ?? null
    return thawed ? { finalText: thawed.finalText } : null
  }

  override close(): void {
    super.close()
    this.#copy.giveBack()
    this.#files.services?.close()
  }

  get #copies(): Copy[] {
    return [this.#copy, this.#files.services?.copy ?? []].flat()
  }

  get #laidOut(): LaidOut {
    const { giveBack: _, ...laidOut } = this.#copy
    return laidOut
  }

  /** For a task's next step. Each session has a new HOME, so the earlier one's leaves the work again. */
  async #reopen(): Promise<void> {
    const adopted = this.#ready?.adopted ?? []
    this.#ready = null
    await Promise.all(adopted.map(({ folder }) => removeTreeAsync(join(this.#copy.root, folder))))
  }

  /** The host folders that only the agent's box had, by the path at which it saw them. */
  #agentFolders(): Record<string, string> {
    if (!this.#agent || !this.options.isolation.mapsPaths) return {}
    const { box, grants } = this.#agent
    return Object.fromEntries([box.home, ...grants.binds.map(({ host }) => host)].map((host) => [box.path(host), host]))
  }

  async #view(): Promise<LinkView> {
    const { root } = this.#copy
    const shared = this.binds.map((bind) => ({
      at: toBytes(this.pathOf(bind)),
      folder: bind.host.slice(root.length + 1),
      temporary: Object.values(TEMPORARY).includes(bind.at ?? ''),
    }))
    return { root: toBytes(root), shared, agentsOwn: [], scorersOwn: (await this.#scorersOwn()).map(toBytes) }
  }

  async #scorersOwn(): Promise<string[]> {
    const { isolation, scorerGrants, agentGrants } = this.options
    const places = isolation.mapsPaths ? SCORER_PLACES : [placedFolder()]
    if (scorerGrants.mounts.length === 0) return places
    const agentBox = await super.openBox('agent', { ...agentGrants, binds: [], network: [], env: {}, path: [] })
    const mounts = scorerGrants.mounts.map((mount) => trace(mount).real).filter((mount) => !agentBox.canRead(mount))
    await agentBox.close()
    return [...places, ...mounts]
  }
}

/** The folders that instructions and scripts name. The workspace comes first. */
function namedBinds(root: string, workdir: string): [Bind, Bind] {
  return [
    { host: join(root, WORKSPACE), at: workdir, writable: true },
    { host: join(root, ARTIFACTS), at: '/logs/artifacts', writable: true },
  ]
}
