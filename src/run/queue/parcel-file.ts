// A parcel is one file: the bytes of its entries, then an index in JSON, then the index's length. Unlike a tar file, it
// can hold the new end of a file that is still growing. Another thread runs these functions.
import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs'
import { join } from 'node:path'
import { readPart } from '../../files/chunks.ts'
import { walk } from '../../files/walk.ts'

const CHUNK_BYTES = 1024 * 1024
const LENGTH_BYTES = 4

type Entry = { path: string } & (
  | { kind: 'folder' }
  | { kind: 'link'; target: string }
  | { kind: 'file'; mode: number; from: number; bytes: number }
)

/** By path, how many bytes of each file the other side has. Other entries count 0. */
export type Sizes = Map<string, number>

export interface Contents {
  folder: string
  /** Matches the paths to pack, and the folders above them. */
  only?: RegExp
  /** What is left out, but for what a file has grown by. */
  known?: Sizes
  /** Files from elsewhere, by their path in the parcel. */
  more?: Record<string, string>
}

/** Gives the sizes of what it has packed. */
export function pack(file: string, head: unknown, contents?: Contents): Sizes {
  const entries: Entry[] = []
  const descriptor = openSync(file, 'w')
  try {
    for (const [path, source] of contents ? sourcesOf(contents) : []) {
      const entry = addEntry(descriptor, path, source, contents?.known?.get(path))
      if (entry) entries.push(entry)
    }
    const index = Buffer.from(JSON.stringify({ head, entries }))
    const length = Buffer.alloc(LENGTH_BYTES)
    length.writeUInt32BE(index.length)
    writeFileSync(descriptor, Buffer.concat([index, length]))
  } finally {
    closeSync(descriptor)
  }
  return sizesOf(entries)
}

/** With no folder, only the head is read. Nothing is written outside the folder, or through a link. */
export function unpack(file: string, folder: string | null): { head: unknown; sizes: Sizes } {
  const end = statSync(file).size - LENGTH_BYTES
  const length = readPart(file, end, LENGTH_BYTES).readUInt32BE()
  const { head, entries } = JSON.parse(readPart(file, end - length, length).toString()) as {
    head: unknown
    entries: Entry[]
  }
  if (folder === null || entries.length === 0) return { head, sizes: new Map() }
  mkdirSync(folder, { recursive: true })
  const folders = new Set([''])
  let position = 0
  for (const entry of entries) {
    const parts = entry.path.split('/')
    if (parts.some((part) => ['', '.', '..'].includes(part)) || entry.path === 'record.json')
      throw new Error(`a parcel may not hold "${entry.path}"`)
    makeFolders(folder, entry.kind === 'folder' ? parts : parts.slice(0, -1), folders)
    const target = join(folder, entry.path)
    if (entry.kind === 'link' && !lstatSync(target, { throwIfNoEntry: false })) symlinkSync(entry.target, target)
    if (entry.kind !== 'file') continue
    writePart(target, entry, file, position)
    position += entry.bytes
  }
  return { head, sizes: sizesOf(entries) }
}

function sourcesOf({ folder, only, more = {} }: Contents): [path: string, source: string][] {
  const found = existsSync(folder) ? [...walk(folder, ({ path }) => only?.test(path) === false)] : []
  const others = Object.entries(more).filter(([, source]) => existsSync(source))
  return [...found.map(({ path, file }): [string, string] => [path, file]), ...others]
}

function addEntry(descriptor: number, path: string, source: string, known: number | undefined): Entry | null {
  const stats = lstatSync(source)
  if (known !== undefined && (!stats.isFile() || stats.size <= known)) return null
  if (stats.isDirectory()) return { path, kind: 'folder' }
  if (stats.isSymbolicLink()) return { path, kind: 'link', target: readlinkSync(source) }
  const from = known ?? 0
  copyPart(source, from, stats.size - from, (chunk) => writeFileSync(descriptor, chunk))
  return { path, kind: 'file', mode: stats.mode & 0o777, from, bytes: stats.size - from }
}

function writePart(target: string, { mode, from, bytes }: Entry & { kind: 'file' }, file: string, start: number): void {
  const { O_WRONLY, O_CREAT, O_NOFOLLOW, O_TRUNC } = constants
  const descriptor = openSync(target, O_WRONLY | O_CREAT | O_NOFOLLOW | (from === 0 ? O_TRUNC : 0), mode & 0o777)
  try {
    copyPart(file, start, bytes, (chunk, done) => {
      for (let at = 0; at < chunk.length; ) at += writeSync(descriptor, chunk, at, chunk.length - at, from + done + at)
    })
  } finally {
    closeSync(descriptor)
  }
}

function copyPart(source: string, from: number, bytes: number, write: (chunk: Buffer, done: number) => void): void {
  for (let done = 0; done < bytes; ) {
    const chunk = readPart(source, from + done, Math.min(CHUNK_BYTES, bytes - done))
    if (chunk.length === 0) throw new Error(`${source} is cut short`)
    write(chunk, done)
    done += chunk.length
  }
}

function makeFolders(root: string, parts: string[], made: Set<string>): void {
  for (let depth = 1; depth <= parts.length; depth++) {
    const path = parts.slice(0, depth).join('/')
    if (made.has(path)) continue
    const stats = lstatSync(join(root, path), { throwIfNoEntry: false })
    if (!stats) mkdirSync(join(root, path))
    else if (!stats.isDirectory()) throw new Error(`a parcel has a folder where "${path}" is none`)
    made.add(path)
  }
}

function sizesOf(entries: Entry[]): Sizes {
  return new Map(entries.map((entry) => [entry.path, entry.kind === 'file' ? entry.from + entry.bytes : 0]))
}
