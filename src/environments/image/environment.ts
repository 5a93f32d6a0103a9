import { existsSync, mkdirSync, mkdtempSync } from 'node:fs'
import { join, posix } from 'node:path'
import type { AnswerFile, Environment, EnvironmentOptions } from '../../contracts/environment.ts'
import type { Image } from '../../contracts/image.ts'
import type { Bind, Box, Isolation, Policy } from '../../contracts/isolation.ts'
import type { Artifact } from '../../contracts/task-toml.ts'
import { offThread } from '../../files/off-thread.ts'
import { BareEnvironment } from '../host/bare.ts'
import type { CopyOrder } from '../host/copies.ts'
import { scratchRoot } from '../scratch.ts'
import { openImageBox, placeInImage } from './box/box.ts'
import { type Caches, warmCaches } from './box/caches.ts'
import { TAR_OPTIONS } from './container/container.ts'
import { checkHandover, type Handover } from './handover.ts'
import { type PodChoices, podOptions } from './pod/options.ts'
import { imagesOf, Pod, type PodPlan } from './pod/pod.ts'
import { settleAnswerIn } from './work/answer.ts'
import { collect, copyIn, copyOut, LOGGED } from './work/artifacts.ts'
import { guardLinks, type StockOrder, takeStock } from './work/take-stock.ts'

const NOT_KEPT = { digest: '', deleted: [], rebuildable: false, answer_file: null }
/** Harbor has bash start a script, which so needs no `#!` line. */
const START_SCRIPT = '[ -x "$0" ] || chmod +x "$0"; command -v bash >/dev/null && exec bash -c \'"$0"\' "$0"; exec "$0"'

const keeper = offThread<typeof import('./work/keep-changes.ts')>('environments/image/work/keep-changes.ts')

export interface ImagePlan extends PodPlan {
  answer: AnswerFile | null
  /** One for each time that the work is scored, in order. */
  handovers: Handover[]
}

/** A task's own image, on an overlay, with its sidecars. */
export class ImageEnvironment extends BareEnvironment {
  readonly #plan: ImagePlan
  /** All that it has started. The first is closed last, since it removes the attempt's folder. */
  readonly #pods: Pod[]
  #pod: Pod
  #freezes = 0
  #archive: string | null = null
  #caches: Caches | null = null

  static async open(plan: ImagePlan, options: EnvironmentOptions, removes: string[] = []): Promise<ImageEnvironment> {
    const choices = { hasAgent: true, from: null, removes: [options.scratch, ...removes] }
    await Promise.all(plan.handovers.map((handover) => checkHandover(plan, handover, options.signal)))
    return new ImageEnvironment(plan, await startPod(plan, plan, options, choices), options)
  }

  private constructor(plan: ImagePlan, pod: Pod, options: EnvironmentOptions) {
    const open: Isolation['open'] = (policy) => this.#openBox(policy)
    const isolation = options.confine({ mode: 'linux_sandbox', sealed: true, mapsPaths: true, open })
    super({ ...options, isolation })
    this.#plan = plan
    this.#pod = pod
    this.#pods = [pod]
    this.workspace.at = pod.main.plan.workdir
  }

  get image(): string {
    return this.#pod.main.plan.image.digest
  }

  get downService(): string | undefined {
    return this.#pod.ownServices.find((service) => service.isDown())?.name
  }

  get keepsTraces(): boolean {
    return !this.#archive && !this.#handover.separate
  }

  /** A separate verifier has its own image's. */
  override async variablesOfScorers(): Promise<Record<string, string>> {
    const { separate } = this.#handover
    return separate ? ((await imagesOf(separate, this.options.signal))[0]?.env ?? {}) : this.#pod.main.plan.env
  }

  override get folders(): string[] {
    return this.#pods.flatMap(({ containers }) => [...containers.values()].map(({ folder }) => join(folder, 'state')))
  }

  /** The workspace is no mount, and its host folder stays empty. */
  protected override get binds(): Bind[] {
    return []
  }

  /** The image's users will own files in a copy, so it is the attempt's own. */
  protected override get placing(): Pick<CopyOrder, 'parent' | 'reuseAs' | 'mayOverlay'> {
    return { parent: this.options.scratch, reuseAs: null, mayOverlay: false }
  }

  override pathOf(bind: Bind): string {
    return bind === this.workspace ? this.#pod.main.plan.workdir : placeInImage(bind)
  }

  override scriptCommand(script: string): string[] {
    return ['sh', '-c', START_SCRIPT, script]
  }

  async copyOut(source: string): Promise<string | null> {
    const to = join(mkdtempSync(join(this.options.scratch, 'copy-')), 'copy')
    await copyOut(this.#pod.main, { source, exclude: [] }, to, this.options.signal)
    return [join(to, posix.basename(source))].find(existsSync) ?? null
  }

  async warmCaches(verifier: string, run: (untouched: Environment) => Promise<boolean>): Promise<void> {
    const plan = this.#handover.separate ?? this.#plan
    const [image] = await imagesOf(plan, this.options.signal)
    this.#caches = await warmCaches(image as Image, verifier, async (caches, keep) => {
      const scratch = mkdtempSync(join(scratchRoot(), 'warm-'))
      const evidence = { log: () => ({ write() {} }) }
      const options = {
        ...this.options,
        scratch,
        evidence,
        reached: new Set<string>(),
        confine: (isolation: Isolation) => isolation,
      }
      const handovers = [{ ...this.#handover, hooks: [], separate: null }]
      const untouched = await ImageEnvironment.open({ ...plan, answer: null, handovers }, options, [caches.folder])
      untouched.#caches = caches
      try {
        if (await run(untouched)) await keep()
      } finally {
        untouched.close()
      }
    })
  }

  override freeze: Environment['freeze'] = async (finalText, evidence) => {
    const { answer, handovers } = this.#plan
    const { signal, scratch } = this.options
    const { main, containers } = this.#pod
    this.#freezes++
    const { hooks, separate } = this.#handover
    const settled = answer && (await settleAnswerIn(main, answer, finalText, signal))
    if (settled?.substitutions.length)
      evidence?.log('normalisation.json').write(`${JSON.stringify({ substitutions: settled.substitutions })}\n`)
    const collected = { folder: this.#collected, artifacts: this.#artifacts }
    await collect(this.#pod, {
      ...{ hooks, signal, artifacts: collected.artifacts },
      stopsMain: separate !== null && this.#freezes === handovers.length,
      folder: join(scratch, collected.folder),
      evidence: evidence ?? this.options.evidence,
    })
    await guardLinks(main)
    if (!evidence) return NOT_KEPT

    const isAlone = containers.size === 1 && main.plan.service.volumes.length === 0 && !(await main.hasProcesses())
    const shared: StockOrder['scored'] = isAlone ? 'container' : { obstacle: 'servers or sidecars were still running' }
    const order = { evidence, finalText, collected, answerPath: answer?.path ?? null }
    const { frozen, archive } = await takeStock(main, { ...order, scored: separate ? 'collected' : shared })
    this.#archive = separate ? null : archive
    return { ...frozen, answer_file: settled?.record ?? null }
  }

  /** With no archive, the verifier finds its own traces: running servers cannot be taken back. */
  override restore: Environment['restore'] = async () => {
    if (!this.#archive) return
    this.#pod = await this.#start(this.#plan, { hasAgent: true, from: this.#archive, removes: [] })
  }

  override thaw: Environment['thaw'] = async ({ artefacts }, folder) => {
    const { scratch } = this.options
    const stored = await keeper.readStored(folder, artefacts, join(scratch, 'state.tar'))
    if (!stored) return null
    this.#freezes = this.#plan.handovers.length
    if (this.#handover.separate) {
      mkdirSync(join(scratch, this.#collected))
      await this.#pod.main.run(`tar ${TAR_OPTIONS} -xpf /attempt/state.tar -C /attempt/${this.#collected}`)
    } else this.#archive = join(scratch, 'state.tar')
    await this.restore()
    return stored
  }

  override close(): void {
    super.close()
    const [first, ...later] = this.#pods
    void Promise.all(later.map((pod) => pod.close())).then(() => first?.close())
  }

  get #handover(): Handover {
    return this.#plan.handovers[Math.max(0, this.#freezes - 1)] as Handover
  }

  /** Those of the newest handover. Only a separate verifier needs a copy of `/logs/artifacts`. */
  get #artifacts(): Artifact[] {
    const { artifacts, separate } = this.#handover
    const isDeclared = artifacts.some(({ source, service }) => source === LOGGED.source && service === 'main')
    return separate && !isDeclared ? [LOGGED, ...artifacts] : artifacts
  }

  /** Their folder, below the attempt's own. */
  get #collected(): string {
    return `collected${this.#freezes}`
  }

  async #openBox(policy: Policy): Promise<Box> {
    if (!policy.forScorer) return openImageBox(this.#pod, policy, { caches: null, mustStart: this.#freezes === 0 })
    const { separate } = this.#handover
    const terms = { caches: this.#caches, mustStart: false }
    if (!separate) return openImageBox(this.#pod, policy, terms)
    const pod = await this.#start(separate, { hasAgent: false, from: null, removes: [] })
    const paths = this.#artifacts.map(({ source }) => posix.resolve(this.#pod.main.plan.workdir, source))
    await copyIn(pod.main, paths, join(this.options.scratch, this.#collected), this.options.signal)
    return openImageBox(pod, policy, terms)
  }

  async #start(plan: PodPlan, choices: PodChoices): Promise<Pod> {
    const pod = await startPod(plan, this.#plan, this.options, choices)
    this.#pods.push(pod)
    return pod
  }
}

async function startPod(
  plan: PodPlan,
  { handovers }: ImagePlan,
  options: EnvironmentOptions,
  choices: PodChoices,
): Promise<Pod> {
  const internet = handovers.flatMap((handover) => handover.internet)
  return Pod.start(plan, await podOptions(plan, options, { ...choices, internet }))
}
