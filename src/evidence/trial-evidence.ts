import type { Destination, Evidence, Log } from '../contracts/context.ts'
import type { Kept } from '../contracts/record.ts'
import type { TrajectoryEntry } from '../contracts/trajectory.ts'
import { offThread } from '../files/off-thread.ts'
import { messageOf } from '../input/errors.ts'
import { KeptFiles } from './kept-files.ts'
import { LastError } from './last-error.ts'
import { Redactor } from './redactor.ts'
import type { WriteSmall } from './retained-file.ts'

const MAX_TRAJECTORY_BYTES = 512 * 1024 * 1024
const FLUSH_MS = 250
const LIVE_OUTPUT_LENGTH = 3000
export const TRAJECTORY = 'trajectory.jsonl'
/** Soon on disk, for the live view and for a trial that is killed. */
export const LIVE_FILES = [TRAJECTORY, 'logs/stdout.log', 'logs/stderr.log']

const writer = offThread<typeof import('./write-small.ts')>('evidence/write-small.ts', { quick: true })
const copier = offThread<typeof import('./copy-logs.ts')>('evidence/copy-logs.ts')

/** The files of one attempt. Writers are called from stream events, so a failed write is noted and not thrown. */
export class TrialEvidence implements Evidence {
  rootSession: string | null = null
  /** Why the first write that failed did so. */
  failure: string | null = null
  /** What a simulated user has said. The line in which a harness writes one of these is marked. */
  readonly simulatedMessages = new Set<string>()
  readonly #folder: string
  readonly #observe: (entry: TrajectoryEntry) => void
  readonly #files: KeptFiles
  readonly #errors = new LastError()
  readonly #printed = new LastError()
  #flusher: NodeJS.Timeout | undefined
  #isTrajectoryFull = false
  #closed = false

  constructor(folder: string, redactor: Redactor, observe: (entry: TrajectoryEntry) => void = () => {}) {
    this.#folder = folder
    this.#files = new KeptFiles(folder, redactor)
    this.#observe = observe
  }

  get redactor(): Redactor {
    return this.#files.redactor
  }

  get destination(): Destination {
    return { folder: this.#folder, secrets: this.redactor.secrets }
  }

  log(name: string): Log {
    const path = `logs/${name}`
    return {
      write: (chunk) => {
        if (name === 'stderr.log') this.#errors.addOutput(chunk)
        if (chunk.length === 0) return
        this.#guard(() => this.#files.open('log', path).write(chunk))
        if (!LIVE_FILES.includes(path)) return
        this.#printed.addOutput(chunk)
        this.#flushSoon()
      },
    }
  }

  get lastError(): string {
    return this.#errors.text
  }

  /** The end of stdout and stderr, for the live view. Their files lag behind by the length of a secret's longest form. */
  get lastOutput(): string {
    const text = this.redactor.text(this.#printed.output)
    return text.slice(0, this.redactor.settledLength(text)).slice(-LIVE_OUTPUT_LENGTH)
  }

  redact<Value>(value: Value): Value {
    return this.redactor.fields({ value }, ['value']).value
  }

  async keep(name: string, file: string): Promise<void> {
    if (this.#closed) return
    try {
      const { copied } = this.#files
      const { bytes, ...kept } = await copier.copyLog(
        this.destination,
        { ...copied, files: copied.files++ },
        `logs/${name}`,
        file,
      )
      copied.bytes += bytes
      this.add(kept)
    } catch (error) {
      this.failure ??= messageOf(error)
    }
  }

  keepWork(path: string, text: string): void {
    this.#guard(() => this.#files.open('work', path, true).write(text))
  }

  add(kept: Kept): void {
    this.#files.add(kept)
  }

  settledLength(text: string): number {
    return this.redactor.settledLength(text)
  }

  trace(entry: TrajectoryEntry): void {
    if (entry.role === 'session' && entry.parent_session_id === null) this.rootSession = entry.session_id
    if (entry.role === 'error') this.#errors.addLine(entry.content)
    this.#observe(entry)
    const isSimulated = entry.role === 'user' && this.simulatedMessages.delete(entry.content.trim())
    this.#guard(() => {
      const file = this.#files.open('trajectory', TRAJECTORY, true)
      const line = `${this.redactor.line(isSimulated ? { ...entry, simulated: true } : entry)}\n`
      if (file.offered + line.length <= MAX_TRAJECTORY_BYTES) file.write(line)
      else if (!this.#isTrajectoryFull) {
        this.#isTrajectoryFull = true
        this.cut(TRAJECTORY, 'lines past 512 MiB are left out')
      }
      this.#flushSoon()
    })
  }

  /** Writes out the trajectory so far, for a scorer that runs before the agent's last session. */
  flush(): void {
    if (this.#files.openPaths.includes(TRAJECTORY))
      this.#guard(() => this.#files.open('trajectory', TRAJECTORY, true).flush(true))
  }

  addSecret(value: string): void {
    this.#files.redactor = new Redactor([value], this.redactor)
  }

  redactPieces(texts: string[]): string[] {
    return this.redactor.pieces(texts)
  }

  cut(path: string, reason: string): void {
    this.#files.cut(path, reason)
  }

  async close(): Promise<Kept> {
    clearTimeout(this.#flusher)
    const writes: Promise<void>[] = []
    const writeSmall: WriteSmall = (file, content) =>
      writes.push(writer.writeSmallFile(file, content.toString('latin1')))
    for (const path of this.#files.openPaths) this.#guard(() => this.#files.finish(path, writeSmall))
    this.#closed = true
    for (const write of await Promise.allSettled(writes))
      if (write.status === 'rejected') this.failure ??= messageOf(write.reason)
    return this.#files.take()
  }

  #flushSoon(): void {
    if (this.#closed) return
    this.#flusher ??= setTimeout(() => {
      this.#flusher = undefined
      // The trajectory is redacted already. A log holds back what may be the start of a secret.
      for (const path of this.#files.openPaths.filter((path) => LIVE_FILES.includes(path)))
        this.#guard(() => this.#files.open('log', path).flush(path === TRAJECTORY))
    }, FLUSH_MS)
  }

  #guard(write: () => void): void {
    if (this.#closed) return
    try {
      write()
    } catch (error) {
      this.failure ??= messageOf(error)
    }
  }
}
