import { below, nameOf, namesIn, parentOf } from '../byte-paths.ts'
import type { TreeEntry } from './entry.ts'

/** An overlay's upper layer holds every path that was changed, so no other entry needs a look. */
export class UpperLayer {
  readonly #root: string
  /** The names in each folder of the layer. Null for a folder in which anything may differ. */
  readonly #folders = new Map<string, Set<string> | null>()

  constructor(root: string) {
    this.#root = root
  }

  /** Folders must be entered before anything in them is asked about. */
  mayDiffer({ path, sameAs }: TreeEntry): boolean {
    // A write through one name of a file reaches its other names, which the layer does not list.
    if (path === '' || sameAs !== undefined) return true
    const names = this.#folders.get(parentOf(path))
    return names === null || (names?.has(nameOf(path)) ?? false)
  }

  /**
   * Notes a staged folder that may differ and is still a folder. Gives the names in it that may be new, or null if any may
   * be, as when another folder has taken its place.
   */
  enter(path: string, isReplaced: boolean): string[] | null {
    const isUnknown = path !== '' && (isReplaced || this.#folders.get(parentOf(path)) === null)
    const names = isUnknown ? null : namesIn(below(this.#root, path))
    this.#folders.set(path, names && new Set(names))
    return names
  }
}
