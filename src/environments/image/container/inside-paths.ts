import { lstatSync, type Stats } from 'node:fs'
import { onDisk, targetOf } from '../../../files/byte-paths.ts'
import { look, placesOnTheWay } from '../../../files/paths.ts'

/** Read-only layers, top first, seen from the host. Paths are byte paths. No link of theirs is followed on the host. */
export class Layers {
  readonly #roots: string[]

  constructor(roots: string[]) {
    this.#roots = roots
  }

  /** A path with every link resolved as it would be inside, as far as it exists. */
  resolve(path: string): string {
    return placesOnTheWay(path, (place) => this.linkAt(place)).at(-1) as string
  }

  /** The host files behind a path, top first. The folders above the path must be no links. */
  find(path: string): { file: string; stats: Stats }[] {
    const found = this.#roots.flatMap((root) => {
      const stats = look(onDisk(root + path) as string, lstatSync)
      return stats ? { file: root + path, stats } : []
    })
    // A layer marks a deletion with a device.
    const deleted = found.findIndex(({ stats }) => stats.isCharacterDevice())
    return deleted === -1 ? found : found.slice(0, deleted)
  }

  linkAt(path: string): string | null {
    const [top] = this.find(path)
    return top?.stats.isSymbolicLink() ? targetOf(top.file) : null
  }
}
