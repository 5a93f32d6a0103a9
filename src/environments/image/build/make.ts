import { closeSync } from 'node:fs'
import { chmod, mkdir, readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Image, Recipe } from '../../../contracts/image.ts'
import { offThread } from '../../../files/off-thread.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import { asImageRoot } from '../id-map.ts'
import { BuildLog } from './build-log.ts'
import { cachePart, putInPlace } from './cache.ts'
import { type Engine, findEngine } from './engines.ts'
import { lockFolder } from './folder-lock.ts'
import { type ImageSettings, readInspection } from './inspection.ts'
import { tell } from './progress.ts'
import { linkImage, openImage, removeMapped } from './store.ts'

const writer = offThread<typeof import('./context.ts')>('environments/image/build/context.ts')

/** Pipes the first `$1` of the other arguments into the rest. */
const PIPE = `set -o pipefail; trap : TERM; "\${@:2:$1}" | "\${@:$1+2}"`
/** No user namespace may make devices. A checkpoint comes after each 1000 records of 10240 bytes. */
const UNPACK =
  'tar --extract --file=- --same-owner --same-permissions --numeric-owner --anchored --exclude=dev/* --exclude=./dev/* --checkpoint=1000 --checkpoint-action=echo=%u'.split(
    ' ',
  )
const CHECKPOINT = /^tar: (\d+)$/
const RECORD_BYTES = 10_240

/** Builds or pulls an image, and exports it. Runs side by side take turns at a recipe, so only the first does the work. */
export async function makeImage(recipe: Recipe, signal: AbortSignal): Promise<Image> {
  const folder = join(await cachePart('recipes'), recipe.key)
  tell(recipe, 'waiting')
  let lock: number | null = null
  try {
    while (lock === null) {
      await mkdir(folder, { recursive: true })
      lock = await lockFolder(folder, 'alone', signal)
    }
    const image =
      (await openImage(join(folder, 'image'))) ??
      (await new Build(recipe, await findEngine(), folder, lock, signal).run())
    tell(recipe, 'ready')
    return image
  } catch (error) {
    tell(recipe, signal.aborted ? 'stopped' : 'failed')
    throw error
  } finally {
    if (lock !== null) closeSync(lock)
  }
}

class Build {
  readonly #recipe: Recipe
  readonly #engine: Engine
  readonly #folder: string
  readonly #scratch: string
  readonly #signal: AbortSignal
  readonly #log: BuildLog
  #phase: 'pulling' | 'building' | 'exporting' = 'building'
  #bytes: number | null = null

  constructor(recipe: Recipe, engine: Engine, folder: string, lock: number, signal: AbortSignal) {
    this.#recipe = recipe
    this.#engine = engine
    this.#folder = folder
    this.#scratch = join(folder, 'scratch')
    this.#signal = signal
    this.#log = new BuildLog(join(folder, 'build.log'), lock, (line) => this.#follow(line))
  }

  async run(): Promise<Image> {
    try {
      // A build that was killed left it.
      await removeMapped(this.#scratch)
      await mkdir(this.#scratch)
      const recipe = this.#recipe
      const settings = await this.#inspect('name' in recipe ? await this.#pull(recipe.name) : await this.#build(recipe))
      const folder = join(await cachePart('images'), settings.digest.slice('sha256:'.length))
      const image = (await openImage(folder)) ?? (await this.#export(settings, folder))
      await linkImage(this.#folder, folder)
      return image
    } finally {
      await this.#log.close()
      await removeMapped(this.#scratch)
    }
  }

  /** As `docker run` does, this pulls only what the engine lacks. */
  async #pull(name: string): Promise<string> {
    if (await this.#log.run([...this.#engine.inspect, '--', name], this.#signal, [])) return name
    this.#enter('pulling')
    await this.#runInTime([this.#engine.name, 'pull', '--', name])
    return name
  }

  async #build({ files, args, target }: Exclude<Recipe, { name: string }>): Promise<string> {
    this.#enter('building')
    const [folder, idFile] = [join(this.#scratch, 'files'), join(this.#scratch, 'id')]
    await writer.writeContext(files, folder)
    await this.#runInTime([
      ...this.#engine.build,
      `--file=${join(folder, 'Dockerfile')}`,
      `--iidfile=${idFile}`,
      ...Object.entries(args).map(([name, value]) => `--build-arg=${name}=${value}`),
      ...(target === null ? [] : [`--target=${target}`]),
      join(folder, 'context'),
    ])
    return (await readFile(idFile, 'utf8')).trim()
  }

  async #inspect(reference: string): Promise<ImageSettings> {
    this.#enter('exporting')
    const output: string[] = []
    if (!(await this.#log.run([...this.#engine.inspect, '--', reference], this.#signal, output)))
      throw this.#failure('failed')
    const { settings, bytes } = readInspection(output.join('\n'))
    this.#bytes = bytes
    return settings
  }

  async #export(settings: ImageSettings, folder: string): Promise<Image> {
    const exported = join(this.#scratch, 'image')
    await mkdir(join(exported, 'root'), { recursive: true })
    const pack = [...this.#engine.export, settings.digest]
    const unpack = asImageRoot([...UNPACK, `--directory=${join(exported, 'root')}`])
    const command = ['bash', '--norc', '-c', PIPE, 'export', String(pack.length), ...pack, ...unpack]
    if (!(await this.#log.run(command, this.#signal))) throw this.#failure('failed')
    // Not every archive has an entry for the root, and our umask must not close it to the image's users.
    await chmod(join(exported, 'root'), 0o755)
    await writeFile(join(exported, 'image.json'), JSON.stringify(settings))
    await putInPlace(exported, folder)
    const image = await openImage(folder)
    if (!image) throw this.#failure('was undone by "aec clean"')
    return image
  }

  async #runInTime(command: string[]): Promise<void> {
    const { seconds } = this.#recipe
    const limit = new AbortController()
    const timer = setTimeout(() => limit.abort(), Math.min(seconds * 1000, 2 ** 31 - 1))
    try {
      const run = (): Promise<boolean> => this.#log.run(command, AbortSignal.any([this.#signal, limit.signal]))
      // A download may break off, and podman can trip over a build beside it. The finished steps are not done again.
      if (!(await run()) && !(await run())) throw this.#failure('failed')
    } catch (error) {
      throw limit.signal.aborted ? this.#failure(`passed its limit of ${seconds} s`) : error
    } finally {
      clearTimeout(timer)
    }
  }

  #failure(what: string): InvalidTrial {
    const { step, tail, file } = this.#log
    const where = step && this.#phase === 'building' ? ` at step ${step.number} of ${step.of} (${step.text})` : ''
    const said = tail.filter((line) => !CHECKPOINT.test(line)).join(' | ') || 'nothing more'
    const summary = `${this.#phase} ${this.#recipe.label} ${what}${where}`
    return new InvalidTrial('image_failed', `${summary}. The log is ${file}. ${this.#engine.name} said: ${said}`)
  }

  #enter(phase: 'pulling' | 'building' | 'exporting'): void {
    this.#phase = phase
    tell(this.#recipe, phase)
  }

  #follow(line: string): void {
    const { step } = this.#log
    const bytes = Number(CHECKPOINT.exec(line)?.[1]) * RECORD_BYTES
    if (this.#phase === 'building' && step)
      tell(this.#recipe, 'building', (step.number - 1) / step.of, `${step.number}/${step.of} ${step.text}`)
    else if (this.#phase === 'exporting' && bytes)
      tell(this.#recipe, 'exporting', this.#bytes && Math.min(1, bytes / this.#bytes), `${Math.round(bytes / 1e6)} MB`)
  }
}
