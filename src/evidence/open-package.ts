import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import type { ReadEntry } from 'tar'
import { PACKAGE_INDEX, PACKAGE_RUN, type PackageEntry } from '../contracts/run-package.ts'
import { readChunks } from '../files/chunks.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { parseIndex } from './package-index.ts'

const MAX_INDEX_BYTES = 500 * 1024 * 1024
/** Gzip can grow its input a thousandfold, and each piece is unzipped in memory. */
const PIECE_BYTES = 16 * 1024
const TAR_TYPES: Record<PackageEntry['kind'], string> = { file: 'File', link: 'SymbolicLink', folder: 'Directory' }

const archives = new Map<string, string>()

/** Where the user keeps a run: the package that its folder was unpacked from, or else that folder. */
export function placeOf(folder: string): string {
  return archives.get(folder) ?? folder
}

/** Checks all of a package, and unpacks the `wanted` paths into a new folder below `parent`. */
export function openPackage(file: string, wanted: RegExp, parent: string): string {
  const folder = fs.mkdtempSync(join(parent, 'package-'))
  archives.set(folder, file)
  try {
    new Unpacker(folder, wanted).unpack(fs.realpathSync(file))
  } catch (error) {
    throw new ConfigError({ file, message: `is damaged, or is no run package: ${messageOf(error)}` })
  }
  return folder
}

class Unpacker {
  readonly #folder: string
  readonly #wanted: RegExp
  /** What the index lists and the archive has yet to give. */
  #awaited: Map<string, PackageEntry> | null = null
  readonly #links = new Map<string, string>()

  constructor(folder: string, wanted: RegExp) {
    this.#folder = folder
    this.#wanted = wanted
  }

  unpack(file: string): void {
    // Loaded here, since every command that reads a run comes past this file.
    const { Parser }: typeof import('tar') = createRequire(import.meta.url)('tar')
    const parser = new Parser({ strict: true, maxDecompressionRatio: Infinity, zstd: false, brotli: false })
    parser.on('entry', (entry: ReadEntry) =>
      this.#awaited ? this.#take(entry, this.#awaited) : this.#takeIndex(entry),
    )
    parser.on('ignoredEntry', ({ path }: ReadEntry) => {
      throw new Error(`${JSON.stringify(path)} is of a kind that no run holds`)
    })
    for (const chunk of readChunks(file))
      for (let at = 0; at < chunk.length; at += PIECE_BYTES) parser.write(chunk.subarray(at, at + PIECE_BYTES))
    parser.end()
    const [missing] = this.#awaited?.keys() ?? [PACKAGE_INDEX]
    if (missing) throw new Error(`${JSON.stringify(missing)} is missing`)
    fs.mkdirSync(join(this.#folder, 'trials'), { recursive: true })
    // Links come last, so that nothing is written through one, even where names that differ in case are one file.
    for (const [place, target] of this.#links) {
      if (fs.realpathSync(dirname(place)) !== dirname(place)) throw new Error('it holds a link below a link')
      fs.symlinkSync(target, place)
    }
  }

  #takeIndex(entry: ReadEntry): void {
    if (entry.path !== PACKAGE_INDEX || entry.size > MAX_INDEX_BYTES)
      throw new Error(`it does not begin with a ${PACKAGE_INDEX} of at most 500 MiB`)
    const chunks: Buffer[] = []
    const { bavail, bsize } = fs.statfsSync(this.#folder)
    entry.on('end', () => {
      this.#awaited = parseIndex(Buffer.concat(chunks).toString(), bavail * bsize)
    })
    entry.on('data', (chunk) => chunks.push(chunk))
  }

  #take(entry: ReadEntry, awaited: Map<string, PackageEntry>): void {
    const path = entry.path.slice(PACKAGE_RUN.length + 1).replace(/\/$/, '')
    const listed = entry.path.startsWith(`${PACKAGE_RUN}/`) ? awaited.get(path) : undefined
    if (!listed) throw new Error(`${JSON.stringify(entry.path)} is not listed in ${PACKAGE_INDEX}, or comes twice`)
    const differs = (): Error => new Error(`${JSON.stringify(path)} differs from its digest`)
    if (entry.type !== TAR_TYPES[listed.kind] || entry.size !== (listed.kind === 'file' ? listed.bytes : 0))
      throw differs()
    const descriptor = this.#wanted.test(path) ? this.#create(listed, entry.mode ?? 0) : null
    const sum = createHash('sha256')
    entry.on('end', () => {
      if (descriptor !== null) fs.closeSync(descriptor)
      if (listed.kind === 'file' && sum.digest('hex') !== listed.sha256) throw differs()
      awaited.delete(path)
    })
    entry.on('data', (chunk) => {
      sum.update(chunk)
      if (descriptor !== null) fs.writeFileSync(descriptor, chunk)
    })
  }

  /** Gives the descriptor of a file, and null for the other kinds. */
  #create(listed: PackageEntry, mode: number): number | null {
    const place = join(this.#folder, listed.path)
    fs.mkdirSync(listed.kind === 'folder' ? place : dirname(place), { recursive: true })
    if (listed.kind === 'link') this.#links.set(place, listed.target)
    return listed.kind === 'file' ? fs.openSync(place, 'wx', mode & 0o100 ? 0o755 : 0o644) : null
  }
}
