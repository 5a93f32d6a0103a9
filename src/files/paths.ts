import { accessSync, type Dirent, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from 'node:fs'
import { dirname, join } from 'node:path'

const MAX_LINKS = 40

export interface Trace {
  /** The path with every link resolved, as far as it exists. */
  real: string
  /** Each link on the way, with its target as written. */
  links: Map<string, string>
}

/** True if `path` is `folder` or lies below it. Both are absolute and normal. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? folder : `${folder}/`)
}

/** The path itself, then each folder above it. */
export function ancestors(path: string): string[] {
  const parent = dirname(path)
  return parent === path ? [path] : [path, ...ancestors(parent)]
}

/** Follows a path as the kernel does. A sandbox needs the links as well as the file at their end. */
export function trace(path: string): Trace {
  const links = new Map<string, string>()
  const places = placesOnTheWay(path, (place) => {
    if (!look(place, lstatSync)?.isSymbolicLink()) return null
    const target = readlinkSync(place)
    links.set(place, target)
    return target
  })
  return { real: places.at(-1) as string, links }
}

/** Every place that the kernel passes as it follows a path, with the path's end last. `linkAt` gives a link's target. */
export function placesOnTheWay(path: string, linkAt: (place: string) => string | null): string[] {
  const places: string[] = []
  const names = path.split('/')
  let real = '/'
  for (let name = names.shift(), hops = 0; name !== undefined; name = names.shift()) {
    const next = join(real, name)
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

/** Undefined for whatever we cannot reach, which a box cannot reach either. */
export function look(path: string, stat: typeof statSync = statSync): Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** Whether we may use a path in this way, such as `constants.W_OK`. */
export function allows(path: string, mode: number): boolean {
  try {
    accessSync(path, mode)
    return true
  } catch {
    return false
  }
}

/** Empty for whatever we cannot list. */
export function list(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch {
    return []
  }
}
