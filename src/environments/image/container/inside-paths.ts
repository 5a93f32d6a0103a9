import { lstatSync, type Stats } from 'node:fs'
import { posix } from 'node:path'
import { onDisk, targetOf } from '../../../files/byte-paths.ts'
import { look } from '../../../files/paths.ts'

const MAX_LINKS = 40

/** Every place that the kernel passes as it follows a path inside an image, with the path's end last. */
export function placesOnTheWay(path: string, linkAt: (place: string) => string | null): string[] {
  const places: string[] = []
  const names = path.split('/')
  let real = '/'
  for (let name = names.shift(), hops = 0; name !== undefined; name = names.shift()) {
    const next = posix.join(real, name)
    const target = hops < MAX_LINKS ? linkAt(next) : null
    places.push(next)
    if (target === null) real = next
    else {
      names.unshift(...target.split('/'))
      if (target.startsWith('/')) real = '/'
      hops++
    }
  }
  return [...places, real]
}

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
    return this.#roots.flatMap((root) => {
      const stats = look(onDisk(root + path) as string, lstatSync)
      return stats ? { file: root + path, stats } : []
    })
  }

  linkAt(path: string): string | null {
    const [top] = this.find(path)
    return top?.stats.isSymbolicLink() ? targetOf(top.file) : null
  }
}
