// Runs off the main thread. Paths in a repository are byte paths.
import { existsSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { Repository } from '../../contracts/workspace.ts'
import { toBytes } from '../../files/byte-paths.ts'
import { isLitter } from '../../files/digest.ts'
import { ancestors, isWithin, look, trace } from '../../files/paths.ts'
import { type Shared, share } from '../../files/shared.ts'
import { walk } from '../../files/walk.ts'
import { cacheFolder } from '../image/build/cache.ts'
import { plainGit } from './git.ts'
import { type Change, readChanges, type Version } from './read-changes.ts'

/** Many files that have nothing to do with each other are the same up to this size. */
const MAX_COMMON_BYTES = 15

/** What a repository holds of a suite's hidden files. */
export interface HiddenInRepository {
  /** The paths of hidden files and folders. */
  places: Set<string>
  /** Each earlier name and content of those, as `keyOf` gives it. */
  versions: Set<string>
  /** Their contents by object id, wherever those lie. Each has its paths below the hidden folders that hold it, or null if it is hidden by itself. */
  contents: Map<string, (string | null)[]>
}

export function keyOf({ blob, path }: Version): string {
  return `${blob} ${path}`
}

/** Searches all of a repository's history, since a file may have got its hidden name after a task's commit. Null if it can hold none. */
export function findHidden(repository: Repository, hidden: readonly string[]): Shared<HiddenInRepository> | null {
  const paths = [...new Set(hidden.flatMap(bothEnds))].filter((path) => !isRepositoryOrCache(path))
  const sizes = sizesOfObjects(repository)
  const isTelling = (blob: string): boolean => (sizes.get(blob) ?? 0) > MAX_COMMON_BYTES
  const copies = hashFiles(repository, paths).filter(({ blob }) => isTelling(blob))
  const found: HiddenInRepository = {
    places: placesIn(repository, paths, sizes),
    versions: new Set(),
    contents: new Map(),
  }
  if (found.places.size + copies.length === 0) return null

  const changes = readChanges(repository)
  const byBlob = groupBy(changes, ({ now }) => now.blob)
  const byVersion = groupBy(changes, ({ now }) => keyOf(now))
  const noteContents = (blob: string, inner: string | null): void => {
    if (isTelling(blob)) found.contents.set(blob, [...new Set([...(found.contents.get(blob) ?? []), inner])])
  }
  for (const { blob, file, inner } of copies) {
    noteContents(blob, inner)
    // A clone of the project has the hidden folder itself, where a test that is laid over the work has only its own path.
    for (const { now } of byBlob.get(blob) ?? []) {
      if (inner === null) found.places.add(now.path)
      else if (file.endsWith(`/${now.path}`) && now.path.endsWith(`/${inner}`))
        found.places.add(now.path.slice(0, -inner.length - 1))
    }
  }
  const pending = changes.flatMap(({ now }) => {
    const place = ancestors(now.path).find((above) => found.places.has(above))
    return place ? { version: now, inner: now.path.slice(place.length + 1) || null } : []
  })
  for (const { version, inner } of pending) {
    if (found.versions.has(keyOf(version))) continue
    found.versions.add(keyOf(version))
    noteContents(version.blob, inner)
    for (const { before } of byVersion.get(keyOf(version)) ?? []) if (before) pending.push({ version: before, inner })
    // A hidden test may well be a later state of a visible one, so only other files are followed through their copies.
    if (inner === null && isTelling(version.blob))
      for (const { now } of byBlob.get(version.blob) ?? []) pending.push({ version: now, inner })
  }
  return share(found)
}

/** A hidden path may be a link, and a repository may hold both that and what it leads to. */
function bothEnds(path: string): string[] {
  return [join(trace(dirname(path)).real, basename(path)), trace(path).real]
}

/** These are hidden so that no mount shows them. Their files are no secret in themselves. */
function isRepositoryOrCache(path: string): boolean {
  const has = (name: string): boolean => existsSync(join(path, name))
  const isStore = (has('HEAD') && has('objects')) || (basename(path) === 'objects' && has('pack'))
  return isStore || has('.git') || isWithin(path, trace(cacheFolder()).real)
}

function sizesOfObjects({ gitDir }: Repository): Map<string, number> {
  const format = '--batch-check=%(objectname) %(objectsize)'
  const lines = plainGit(gitDir, ['cat-file', '--batch-all-objects', '--unordered', format]).split('\n')
  return new Map(lines.map((line) => line.split(' ')).map(([id = '', size]) => [id, Number(size)]))
}

/** Each hidden file with its object id, and with its path below the hidden folder that holds it, if any. */
function hashFiles({ gitDir }: Repository, paths: string[]): { blob: string; file: string; inner: string | null }[] {
  const filesAt = (path: string): { file: string; inner: string | null }[] => {
    if (!look(path)?.isDirectory()) return look(path)?.isFile() ? [{ file: toBytes(path), inner: null }] : []
    const files = [...walk(path, isLitter)].filter(({ dirent }) => dirent.isFile())
    return files.map(({ file, path }) => ({ file: toBytes(file), inner: toBytes(path) }))
  }
  const files = paths.flatMap(filesAt).filter(({ file }) => !/[\r\n]/.test(file))
  const listing = files.map(({ file }) => `${file}\n`).join('')
  const blobs = plainGit(gitDir, ['hash-object', '--no-filters', '--stdin-paths'], listing).split('\n')
  return files.map((file, index) => ({ ...file, blob: blobs[index] ?? '' }))
}

/** The paths of those hidden files that lie in a work tree of this repository, or of any clone of it. */
function placesIn({ commonDir }: Repository, paths: string[], objects: Map<string, number>): Set<string> {
  const isRelated = (tree: string): boolean => {
    if (tree === dirname(commonDir)) return true
    try {
      const commits = plainGit(join(tree, '.git'), ['rev-list', '--all']).trim().split('\n')
      return commits.some((commit) => commit && objects.has(commit))
    } catch {
      // A broken repository above the project is no concern of ours.
      return false
    }
  }
  const folders = new Set(paths.flatMap((path) => ancestors(dirname(path))))
  const trees = [...folders].filter((folder) => existsSync(join(folder, '.git')) && isRelated(folder))
  const inTree = (tree: string): string[] =>
    paths.filter((path) => path !== tree && isWithin(path, tree)).map((path) => toBytes(path.slice(tree.length + 1)))
  return new Set(trees.flatMap(inTree))
}

function groupBy(changes: Change[], keyFor: (change: Change) => string): Map<string, Change[]> {
  const groups = new Map<string, Change[]>()
  for (const change of changes) if (!groups.get(keyFor(change))?.push(change)) groups.set(keyFor(change), [change])
  return groups
}
