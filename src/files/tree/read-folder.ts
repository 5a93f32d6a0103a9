import { hash } from 'node:crypto'
import { existsSync, lstatSync, readFileSync, realpathSync, type Stats } from 'node:fs'
import { posix } from 'node:path'
import { ConfigError } from '../../input/errors.ts'
import { below, namesIn, onDisk, parentOf, targetOf, toBytes, toText } from '../byte-paths.ts'
import { hashBothWays, runnableScript } from '../line-ends.ts'
import { isWithin } from '../paths.ts'
import { describeEntry, groupHardLinks, hasOtherNames, sortTree, type Tree } from './entry.ts'
import { SMALL_FILE_BYTES, type SourceEntry } from './source.ts'

const MAX_SOURCE_ENTRIES = 500_000
const MAX_SOURCE_BYTES = 4 * 1024 ** 3
/** So much of a folder is kept in memory, which spares small tasks a read for each trial. */
const HELD_BYTES = 256 * 1024

/** Paths that `place` takes and gives are byte paths. */
export interface ReadOptions {
  /** The path in the tree that the folder gets. */
  top: string
  /** Where programs see the folder. A link may name that place, although the host has no such folder. */
  at: string
  /** Where an entry goes below `top`, given its path in the folder and its real path. Null leaves it out. */
  place(path: string, real: string): string | null
  /** Whether to take a byte-order mark and CRLF out of scripts. */
  fixScripts: boolean
  /** Whether the owner gets the right to write everywhere. */
  makeWritable: boolean
  /** Whether every link stays as it is, wherever it leads. */
  keepLinks?: boolean
}

export interface FolderContents {
  tree: Tree<SourceEntry>
  /** The real path that each followed link leads to, by the link's own path. */
  followed: Map<string, string>
}

/**
 * Reads an author's folder with its modes, times, empty folders, hard links and links. A link that leads out of the
 * folder is followed, so that the tree stands alone.
 */
export function readFolder(folder: string, options: ReadOptions): FolderContents {
  const reader = new FolderReader(toBytes(realpathSync(folder)), options)
  const found = reader.list()
  const tree = sortTree([...found.keys()])
  // Before any file is read.
  if (tree.reduce((sum, { size = 0 }) => sum + size, 0) > MAX_SOURCE_BYTES) throw tooLarge(folder)
  groupHardLinks(tree, (entry) => found.get(entry))
  readContents(tree, options.fixScripts)
  return { tree, followed: reader.followed }
}

/** A folder that is being read: the author's own, or one that a link leads to. */
interface Scope {
  real: string
  path: string
}

class FolderReader {
  readonly followed = new Map<string, string>()
  readonly #root: string
  readonly #options: ReadOptions
  /** By path. Each comes with its inode, if it is a hard link. */
  readonly #found = new Map<string, [SourceEntry, string | undefined]>()

  constructor(root: string, options: ReadOptions) {
    this.#root = root
    this.#options = options
  }

  list(): Map<SourceEntry, string | undefined> {
    this.#add(this.#root, '', '', [{ real: this.#root, path: '' }])
    // Where two entries want one place and the later is no folder, what the earlier held has no place.
    const isPlaced = (path: string): boolean =>
      path === this.#options.top || (this.#found.get(parentOf(path))?.[0].kind === 'folder' && isPlaced(parentOf(path)))
    return new Map([...this.#found.values()].filter(([{ path }]) => isPlaced(path)))
  }

  #visit(real: string, path: string, scopes: Scope[]): void {
    const place = this.#options.place(path, real)
    if (place !== null) this.#add(real, path, place, scopes)
  }

  #add(real: string, path: string, place: string, scopes: Scope[]): void {
    if (this.#found.size >= MAX_SOURCE_ENTRIES) throw tooLarge(toText(this.#root))
    const stats = lstatSync(onDisk(real))
    const entry: SourceEntry = describeEntry(real, below(this.#options.top, place))
    if (stats.isBlockDevice() || stats.isCharacterDevice()) throw this.#fault(path, 'is a device')
    if (entry.kind === 'link') {
      entry.target = this.#targetInside(real, path, scopes)
      if (entry.target === undefined) {
        this.#follow(real, path, scopes)
        return
      }
    } else if (this.#options.makeWritable) entry.mode |= 0o200
    if (entry.kind === 'file') entry.from = { file: real, ctimeMs: stats.ctimeMs }
    // An entry that was moved to its place wins over one that lay there, but the top keeps its own mode and time.
    const isTaken = this.#found.has(entry.path) && (place === path || place === '')
    if (!isTaken) this.#found.set(entry.path, [entry, scopes.length === 1 ? inodeOf(stats) : undefined])
    if (entry.kind === 'folder')
      for (const name of namesIn(real).sort()) this.#visit(`${real}/${name}`, below(path, name), scopes)
  }

  /** What a link must say in the tree, or undefined if it leads out of the folder that it lies in. */
  #targetInside(real: string, path: string, scopes: Scope[]): string | undefined {
    const target = targetOf(real)
    const scope = scopes.at(-1) as Scope
    if (this.#options.keepLinks || isWithin(target, toBytes(this.#options.at))) return target
    const leadsTo = posix.resolve(posix.dirname(real), target)
    if (!isWithin(leadsTo, scope.real)) return undefined
    const placeOf = (inner: string, file: string): string => `/top/${this.#options.place(inner, file) ?? inner}`
    const from = posix.dirname(placeOf(path, real))
    const to = placeOf(below(scope.path, leadsTo.slice(scope.real.length + 1)), leadsTo)
    return posix.resolve(from, target) === posix.resolve(to) ? target : posix.relative(from, to) || '.'
  }

  #follow(link: string, path: string, scopes: Scope[]): void {
    const real = existsSync(onDisk(link)) && realpathSync.native(onDisk(link), 'latin1')
    if (!real || scopes.some((scope) => isWithin(scope.real, real)))
      throw this.#fault(path, 'is a broken or circular link')
    this.followed.set(toText(path), toText(real))
    this.#visit(real, path, [...scopes, { real, path }])
  }

  #fault(path: string, message: string): ConfigError {
    return new ConfigError({ file: toText(below(this.#root, path)), message })
  }
}

function inodeOf(stats: Stats): string | undefined {
  return hasOtherNames(stats) ? `${stats.dev} ${stats.ino}` : undefined
}

function readContents(tree: Tree<SourceEntry>, fixScripts: boolean): void {
  let room = HELD_BYTES
  for (const entry of tree) {
    if (!entry.from) continue
    const file = onDisk(entry.from.file)
    const { size = 0 } = entry
    const { exact, withLf } = hashBothWays(file)
    Object.assign(entry, { sha256: exact, withLf })
    const mayNeedFix = fixScripts && size <= SMALL_FILE_BYTES
    if (size > room && !mayNeedFix) continue
    const saved = readFileSync(file)
    const held = mayNeedFix ? runnableScript(entry.path, saved) : saved
    if (held.length !== saved.length) {
      const sha256 = hash('sha256', held)
      Object.assign(entry, { held, size: held.length, sha256, withLf: sha256 })
    } else if (size <= room) {
      entry.held = held
      room -= size
    }
  }
}

function tooLarge(file: string): ConfigError {
  return new ConfigError({
    file,
    message: `holds over ${MAX_SOURCE_ENTRIES} files or 4 GiB. Give large data as a mount.`,
  })
}
