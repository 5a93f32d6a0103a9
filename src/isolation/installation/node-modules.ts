import { existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import { ownPath } from '../../contracts/own-package.ts'
import { ancestors, isWithin, list, trace } from '../paths.ts'
import { isBroad } from '../places.ts'

/** Every `node_modules` that Node would search from these folders, and the workspace packages that they link to. */
export function modulesAbove(...folders: string[]): string[] {
  const found: string[] = []
  const places = new Set(folders.flatMap(ancestors))
  for (const place of places) {
    const modules = join(place, 'node_modules')
    if (basename(place) === 'node_modules' || !existsSync(modules)) continue
    found.push(modules)
    const { real: store } = trace(modules)
    for (const link of linksIn(store)) {
      const { real } = trace(link)
      // A checkout of this package holds worlds and their answers, in more places than `dist`.
      if (isWithin(real, store) || real === ownPath() || isBroad(real)) continue
      found.push(link)
      for (const above of ancestors(real)) places.add(above)
    }
  }
  return found
}

function linksIn(folder: string): string[] {
  return list(folder).flatMap((entry) => {
    const path = join(folder, entry.name)
    if (entry.isSymbolicLink()) return path
    return entry.name.startsWith('@') ? linksIn(path) : []
  })
}
