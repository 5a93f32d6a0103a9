import { mkdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Artefact, Cut, Kept } from '../contracts/record.ts'
import { readChunks } from '../files/chunks.ts'
import { messageOf } from '../input/errors.ts'
import { Redactor } from './redactor.ts'
import { RetainedFile, type WriteSmall } from './retained-file.ts'

const MIB = 1024 * 1024
const MAX_FILE_BYTES = 64 * MIB
/** For the output, and again for copied logs. */
const MAX_COPIED_BYTES = 512 * MIB
const MAX_COPIED_FILES = 5000
const MAX_LISTED_CUTS = 100
/** Redaction can make a name too long, or the same as another. That costs the file, and must not void the trial. */
const NAME_FAULTS = new Set(['EEXIST', 'EISDIR', 'ENOTDIR', 'ENAMETOOLONG'])
const NO_SECRETS = new Redactor([])

/** How much has been copied so far. */
export interface Copied {
  files: number
  bytes: number
}

/** Writes files into a trial's folder: redacted, digested, and held to their limits. A failed write throws. */
export class KeptFiles {
  redactor: Redactor
  readonly copied: Copied
  readonly #folder: string
  readonly #open = new Map<string, { role: Artefact['role']; file: RetainedFile }>()
  readonly #artefacts = new Map<string, Artefact>()
  readonly #cuts: Cut[] = []
  #unlisted = 0

  constructor(folder: string, redactor: Redactor, copied: Copied = { files: 0, bytes: 0 }) {
    this.#folder = folder
    this.redactor = redactor
    this.copied = copied
  }

  get openPaths(): string[] {
    return [...this.#open.keys()]
  }

  /** A file to append to until it is finished. With `isClean`, the writer has redacted it, and keeps it in bounds. */
  open(role: Artefact['role'], path: string, isClean = false): RetainedFile {
    const known = this.#open.get(path)
    if (known) return known.file
    const redactor = (): Redactor => (isClean ? NO_SECRETS : this.redactor)
    const file = new RetainedFile(join(this.#folder, path), isClean ? Infinity : MAX_FILE_BYTES, redactor)
    this.#open.set(path, { role, file })
    return file
  }

  finish(path: string, writeSmall?: WriteSmall): Artefact | null {
    const opened = this.#open.get(path)
    if (!opened) return null
    this.#open.delete(path)
    const { role, file } = opened
    const artefact = { role, path, ...file.close(writeSmall) }
    this.#artefacts.set(path, artefact)
    if (file.offered > file.limit) this.cut(path, `only the first ${file.limit / MIB} MiB are kept`)
    return artefact
  }

  /** Copies a regular file, over any earlier copy. Null if none of it is kept. */
  copy(role: Artefact['role'], name: string, source: string | Buffer, executable = false): Artefact | null {
    const path = this.redactor.text(name)
    if (!this.#admit(path)) return null
    const file = new RetainedFile(
      join(this.#folder, path),
      MAX_FILE_BYTES,
      () => this.redactor,
      executable ? 0o755 : 0o644,
    )
    const chunks = readChunks(source)
    try {
      let chunk = this.#read(path, chunks)
      if (chunk === null || !this.#create(path, () => file.flush(false))) return null
      this.#open.set(path, { role, file })
      while (chunk?.length) {
        file.write(chunk)
        chunk = file.offered > file.limit ? null : this.#read(path, chunks)
      }
    } finally {
      chunks.return(undefined)
    }
    this.copied.bytes += file.offered
    return this.finish(path)
  }

  folder(name: string): void {
    const path = this.redactor.text(name)
    if (this.#admit(path)) this.#create(path, () => mkdirSync(join(this.#folder, path), { recursive: true }))
  }

  link(path: string, target: string): void {
    // Under another name, or with another target, it could lead anywhere.
    if (this.redactor.finds(path) || this.redactor.finds(target)) {
      this.cut(this.redactor.text(path), 'not kept: a link that names a secret')
      return
    }
    if (!this.#admit(path)) return
    this.#create(path, () => {
      mkdirSync(dirname(join(this.#folder, path)), { recursive: true })
      symlinkSync(target, join(this.#folder, path))
    })
  }

  cut(path: string, reason: string): void {
    if (this.#cuts.length < MAX_LISTED_CUTS) this.#cuts.push({ path, reason })
    else this.#unlisted++
  }

  /** Takes in what another thread has kept in the same folder. */
  add({ artefacts, cuts }: Kept): void {
    for (const artefact of artefacts) this.#artefacts.set(artefact.path, artefact)
    this.#cuts.push(...cuts)
  }

  /** Gives what has been finished and cut since it was last asked. */
  take(): Kept {
    const unlisted = this.#unlisted > 0 ? [{ path: '…', reason: `${this.#unlisted} more cuts are not listed` }] : []
    const kept = { artefacts: [...this.#artefacts.values()], cuts: [...this.#cuts.splice(0), ...unlisted] }
    this.#artefacts.clear()
    this.#unlisted = 0
    return kept
  }

  /** The next chunk: empty at the end, and null if the source cannot be read. */
  #read(path: string, chunks: Generator<Buffer>): Buffer | null {
    try {
      return chunks.next().value ?? Buffer.alloc(0)
    } catch (error) {
      this.cut(path, `could not be read: ${messageOf(error)}`)
      return null
    }
  }

  #create(path: string, create: () => void): boolean {
    try {
      create()
      return true
    } catch (error) {
      if (!NAME_FAULTS.has((error as NodeJS.ErrnoException).code ?? '')) throw error
      this.cut(path, 'not kept: its name is taken or too long')
      return false
    }
  }

  #admit(path: string): boolean {
    if (this.copied.files++ < MAX_COPIED_FILES && this.copied.bytes < MAX_COPIED_BYTES) return true
    this.cut(path, `not kept as a plain file: past ${MAX_COPIED_FILES} files or ${MAX_COPIED_BYTES / MIB} MiB`)
    return false
  }
}
