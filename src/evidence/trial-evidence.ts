import { mkdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Evidence, Log, Output } from '../contracts/context.ts'
import type { Artefact, Cut } from '../contracts/record.ts'
import type { TrajectoryEntry } from '../contracts/trajectory.ts'
import { readChunks } from '../files/chunks.ts'
import { messageOf } from '../input/errors.ts'
import { LastError } from './last-error.ts'
import { Redactor } from './redactor.ts'
import { RetainedFile } from './retained-file.ts'

const MIB = 1024 * 1024
const MAX_FILE_BYTES = 64 * MIB
const MAX_TRAJECTORY_BYTES = 512 * MIB
/** For the output, and again for copied logs. */
const MAX_KEPT_BYTES = 512 * MIB
const MAX_KEPT_FILES = 5000
const MAX_LISTED_CUTS = 100
const FLUSH_MS = 250
const TRAJECTORY = 'trajectory.jsonl'
/** Redaction can make a name too long, or the same as another. That costs the file, and must not void the trial. */
const NAME_FAULTS = new Set(['EEXIST', 'EISDIR', 'ENOTDIR', 'ENAMETOOLONG'])
const NO_SECRETS = new Redactor([])

/** The files of one attempt. Writers are called from stream events, so a failed write is noted and not thrown. */
export class TrialEvidence implements Evidence {
  redactor: Redactor
  rootSession: string | null = null
  /** Why the first write that failed did so. */
  failure: string | null = null
  readonly #folder: string
  readonly #observe: (entry: TrajectoryEntry) => void
  readonly #open = new Map<string, RetainedFile>()
  readonly #artefacts = new Map<string, Artefact>()
  readonly #cuts: Cut[] = []
  readonly #kept = { output: { files: 0, bytes: 0 }, log: { files: 0, bytes: 0 } }
  readonly #errors = new LastError()
  #unlisted = 0
  #flusher: NodeJS.Timeout | undefined
  #closed = false

  constructor(folder: string, redactor: Redactor, observe: (entry: TrajectoryEntry) => void) {
    this.#folder = folder
    this.redactor = redactor
    this.#observe = observe
  }

  log(name: string): Log {
    const path = `logs/${name}`
    return {
      write: (chunk) => {
        if (name === 'stderr.log') this.#errors.addOutput(chunk)
        if (chunk.length > 0) this.#guard(() => this.#file(path, MAX_FILE_BYTES).write(chunk))
      },
    }
  }

  get lastError(): string {
    return this.#errors.text
  }

  redact<Value>(value: Value): Value {
    return this.redactor.fields({ value }, ['value']).value
  }

  async keep(name: string, file: string): Promise<void> {
    this.#copy('log', `logs/${name}`, file, false)
  }

  output(name: string, output: Output): boolean {
    const path = `output/${name}`
    if (output.kind === 'file') return this.#copy('output', path, output.file, output.executable)
    if (!this.#admit('output', path)) return false
    const redacted = this.redactor.text(path)
    // Under another name, or with another target, it could lead anywhere.
    if (output.kind === 'link' && (redacted !== path || this.redactor.text(output.target) !== output.target)) {
      this.cut(redacted, 'not kept: a link that names a secret')
      return false
    }
    return this.#create(redacted, () => {
      const place = join(this.#folder, redacted)
      mkdirSync(output.kind === 'folder' ? place : dirname(place), { recursive: true })
      if (output.kind === 'link') symlinkSync(output.target, place)
    })
  }

  settledLength(text: string): number {
    return this.redactor.settledLength(text)
  }

  trace(entry: TrajectoryEntry): void {
    if (entry.role === 'session' && entry.parent_session_id === null) this.rootSession = entry.session_id
    if (entry.role === 'error') this.#errors.addLine(entry.content)
    this.#observe(entry)
    this.#guard(() => {
      const file = this.#file(TRAJECTORY, Number.POSITIVE_INFINITY, true)
      const line = `${this.redactor.line(entry)}\n`
      if (file.offered + line.length <= MAX_TRAJECTORY_BYTES) file.write(line)
      else if (!this.#cuts.some((cut) => cut.path === TRAJECTORY))
        this.cut(TRAJECTORY, 'lines past 512 MiB are left out')
      // Soon on disk, for the live view and for a trial that is killed.
      this.#flusher ??= setTimeout(() => {
        this.#flusher = undefined
        this.#guard(() => file.flush(true))
      }, FLUSH_MS)
    })
  }

  addSecret(value: string): void {
    this.redactor = new Redactor([value], this.redactor)
  }

  redactPieces(texts: string[]): string[] {
    return this.redactor.pieces(texts)
  }

  cut(path: string, reason: string): void {
    if (this.#cuts.length < MAX_LISTED_CUTS) this.#cuts.push({ path, reason })
    else this.#unlisted++
  }

  close(): { artefacts: Artefact[]; cuts: Cut[] } {
    clearTimeout(this.#flusher)
    for (const [path, file] of this.#open) {
      this.#guard(() => this.#finish(path === TRAJECTORY ? 'trajectory' : 'log', path, file))
    }
    this.#closed = true
    if (this.#unlisted > 0) this.#cuts.push({ path: '…', reason: `${this.#unlisted} more cuts are not listed` })
    return { artefacts: [...this.#artefacts.values()], cuts: this.#cuts }
  }

  #file(path: string, limit: number, redacted = false): RetainedFile {
    let file = this.#open.get(path)
    if (!file) {
      file = new RetainedFile(join(this.#folder, path), limit, () => (redacted ? NO_SECRETS : this.redactor))
      this.#open.set(path, file)
    }
    return file
  }

  /** False if the file could not be kept whole. */
  #copy(role: 'output' | 'log', name: string, source: string, executable: boolean): boolean {
    const path = this.redactor.text(name)
    if (!this.#admit(role, path)) return false
    const file = new RetainedFile(
      join(this.#folder, path),
      MAX_FILE_BYTES,
      () => this.redactor,
      executable ? 0o755 : 0o644,
    )
    const open = (): boolean => this.#create(path, () => file.flush(false))
    try {
      for (const chunk of readChunks(source)) {
        if (file.offered === 0 && !open()) return false
        this.#guard(() => file.write(chunk))
        if (file.offered > file.limit) break
      }
    } catch (error) {
      this.cut(path, `could not be read: ${messageOf(error)}`)
      if (file.offered === 0) return false
    }
    if (file.offered === 0 && !open()) return false
    this.#kept[role].bytes += file.offered
    this.#guard(() => this.#finish(role, path, file))
    return file.offered <= file.limit
  }

  #create(path: string, create: () => void): boolean {
    let created = false
    this.#guard(() => {
      try {
        create()
        created = true
      } catch (error) {
        if (!NAME_FAULTS.has((error as NodeJS.ErrnoException).code ?? '')) throw error
        this.cut(path, 'not kept: its name is taken or too long')
      }
    })
    return created
  }

  #admit(role: 'output' | 'log', path: string): boolean {
    const kept = this.#kept[role]
    if (kept.files++ < MAX_KEPT_FILES && kept.bytes < MAX_KEPT_BYTES) return true
    this.cut(path, `not kept: past ${MAX_KEPT_FILES} files or ${MAX_KEPT_BYTES / MIB} MiB`)
    return false
  }

  #finish(role: Artefact['role'], path: string, file: RetainedFile): void {
    this.#artefacts.set(path, { role, path, ...file.close() })
    if (file.offered > file.limit) this.cut(path, `only the first ${file.limit / MIB} MiB are kept`)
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
