import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import * as fs from 'node:fs'
import { createServer } from 'node:net'
import { below, namesIn, onDisk, parentOf, statsOf, toText } from '../byte-paths.ts'
import { removeTree } from '../remove-tree.ts'
import { SYSTEM_PATH } from '../system-path.ts'
import { indexOfTree, placeAfter, type Tree, type TreeEntry } from './entry.ts'
import type { Stamps } from './stamps.ts'

/** A folder with more names than this is not made anew, since each name would have to be moved. */
const MAX_RENEWED_NAMES = 2000

export interface Layout<Entry extends TreeEntry> {
  /** An existing folder of our own, as a byte path. No program may be running in it. */
  root: string
  tree: Tree<Entry>
  stamps: Stamps
  /** Makes a new file with an entry's contents. */
  write(entry: Entry, file: string | Buffer): void
  /** Whether to replace each folder that was touched, which also clears its extended attributes and access lists. */
  renewFolders?: boolean
}

/**
 * Makes a folder hold exactly this tree, whatever it holds now, and updates the stamps. Entries whose stamps match are
 * left alone, so beyond one `lstat` for each, it costs only what differs. It follows no link.
 */
export function layOut<Entry extends TreeEntry>(layout: Layout<Entry>): void {
  new TreeWriter(layout).run()
}

class TreeWriter<Entry extends TreeEntry> {
  readonly #layout: Layout<Entry>
  /** The folders that we may write in for now, and whether each is new. They get their modes and times last. */
  readonly #opened = new Map<string, boolean>()
  readonly #written = new Set<string>()
  /** The paths whose stamps must be taken again. */
  readonly #stale = new Set<string>()
  readonly #toRenew = new Set<string>()

  constructor(layout: Layout<Entry>) {
    this.#layout = layout
  }

  run(): void {
    const { root, tree, stamps } = this.#layout
    for (let place = 0; place < tree.length; place++) {
      const entry = tree[place] as Entry
      const isInNewFolder = this.#opened.size > 0 && entry.path !== '' && this.#opened.get(parentOf(entry.path))
      const stats = isInNewFolder ? undefined : statsOf(below(root, entry.path))
      const isUntouched = stats !== undefined && stamps.matches(place, stats)
      if (entry.unread) place = placeAfter(tree, place) - 1
      else if (entry.kind === 'folder') this.#folder(entry, stats, isUntouched)
      else if (!isUntouched || (entry.sameAs && this.#written.has(entry.sameAs))) this.#leaf(entry, stats)
    }
    this.#finish()
  }

  #folder({ path, mode }: Entry, stats: fs.Stats | undefined, isUntouched: boolean): void {
    const { root, tree, renewFolders } = this.#layout
    if (!stats?.isDirectory()) {
      this.#clear(path, stats)
      fs.mkdirSync(this.#file(path), 0o700)
      this.#opened.set(path, true)
      return
    }
    const canLookInside = (mode & 0o500) === 0o500
    if (isUntouched && canLookInside) return
    this.#open(path)
    const known = indexOfTree(tree)
    for (const name of namesIn(below(root, path))) {
      const inner = below(path, name)
      if (!known.has(inner)) this.#clear(inner, statsOf(below(root, inner)))
    }
    if (renewFolders && path) this.#toRenew.add(path)
  }

  #leaf(entry: Entry, stats: fs.Stats | undefined): void {
    const { path, kind, sameAs = path } = entry
    if (kind === 'file' && !entry.sha256) return
    this.#clear(path, stats)
    const file = this.#file(path)
    if (sameAs !== path) fs.linkSync(this.#file(sameAs), file)
    else {
      if (kind === 'file') this.#layout.write(entry, file)
      else if (kind === 'link') fs.symlinkSync(onDisk(entry.target ?? ''), file)
      else makeSpecial(kind, toText(this.#layout.root), file)
      setModeAndTime(file, entry)
    }
    this.#written.add(path)
    this.#stale.add(path)
  }

  #finish(): void {
    const { root, tree, stamps } = this.#layout
    if (this.#opened.size === 0) return
    for (const path of this.#toRenew) this.#renew(path)
    // Innermost first, since a folder may close the way to those inside it.
    for (let place = tree.length - 1; place >= 0; place--) {
      const entry = tree[place] as Entry
      const isOpened = entry.kind === 'folder' && this.#opened.has(entry.path)
      if (isOpened) setModeAndTime(this.#file(entry.path), entry)
      // A new name for a file moves the ctime of all its names.
      const isStale = isOpened || entry.sameAs !== undefined || this.#stale.has(entry.path)
      const stats = isStale && statsOf(below(root, entry.path))
      if (stats) stamps.set(place, stats)
    }
  }

  #renew(path: string): void {
    const { root } = this.#layout
    const names = namesIn(below(root, path))
    if (names.length > MAX_RENEWED_NAMES) return
    const fresh = randomUUID()
    for (const folder of ['', parentOf(path)]) this.#open(folder)
    fs.mkdirSync(this.#file(fresh), 0o700)
    for (const name of names) {
      const inner = below(path, name)
      // Moving a folder needs the right to write in it.
      if (statsOf(below(root, inner))?.isDirectory()) this.#open(inner)
      fs.renameSync(this.#file(inner), this.#file(below(fresh, name)))
      this.#stale.add(inner)
    }
    fs.renameSync(this.#file(fresh), this.#file(path))
  }

  /** Makes room for a new entry. */
  #clear(path: string, stats: fs.Stats | undefined): void {
    this.#open(parentOf(path))
    if (!stats) return
    if (!stats.isDirectory()) fs.unlinkSync(this.#file(path))
    else {
      // Under a plain name, since a command's arguments must be text.
      const aside = `${toText(this.#layout.root)}/${randomUUID()}`
      this.#open('')
      fs.chmodSync(this.#file(path), 0o700)
      fs.renameSync(this.#file(path), aside)
      removeTree(aside)
    }
  }

  #open(folder: string): void {
    if (this.#opened.has(folder)) return
    fs.chmodSync(this.#file(folder), 0o700)
    this.#opened.set(folder, false)
  }

  #file(path: string): string | Buffer {
    return onDisk(below(this.#layout.root, path))
  }
}

function setModeAndTime(file: string | Buffer, { kind, mode, mtime }: TreeEntry): void {
  if (kind !== 'link') fs.chmodSync(file, mode)
  // Node takes a negative number, but not such a text, for "now".
  const seconds = String(secondsOf(mtime))
  fs.lutimesSync(file, seconds, seconds)
}

/** Node 20 cuts a time down to microseconds, so one that division has left just short is nudged. */
function secondsOf(microseconds: number): number {
  const seconds = microseconds / 1e6
  const isShort = Math.trunc((seconds % 1) * 1e6) !== microseconds % 1e6
  return isShort ? (microseconds + Math.sign(microseconds) / 2) / 1e6 : seconds
}

/** Node can make neither kind at any path, so it is made under a short name in `near`, and linked into place. */
function makeSpecial(kind: TreeEntry['kind'], near: string, file: string | Buffer): void {
  const made = `${near}/.special`
  const server = kind === 'socket' ? createServer().listen(made) : null
  if (!server) execFileSync('mkfifo', [made], { env: { PATH: SYSTEM_PATH.join(':') } })
  fs.linkSync(made, file)
  fs.unlinkSync(made)
  server?.close()
}
