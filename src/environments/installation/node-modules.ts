import { existsSync, lstatSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { ancestors, isWithin, list, look, trace } from '../../files/paths.ts'
import { asObject, parseObject } from '../../input/json.ts'
import { ownPath } from '../../input/own-package.ts'
import { readUserText } from '../../input/user-files.ts'
import { isBroad } from '../places.ts'
import { importedPackages } from './imports.ts'

/** Every `node_modules` that Node would search from these folders, and the workspace packages that they link to. */
export function modulesAbove(folders: string[], projects: string[]): string[] {
  const found: string[] = []
  const places = new Set(folders.flatMap(ancestors))
  for (const place of places) {
    const modules = join(place, 'node_modules')
    if (basename(place) === 'node_modules' || !existsSync(modules)) continue
    found.push(modules)
    const { real: store } = trace(modules)
    for (const link of linksIn(store)) {
      const { real } = trace(link)
      if (isWithin(real, store) || !isPackageSource(real, projects)) continue
      found.push(link)
      for (const above of ancestors(real)) places.add(above)
    }
  }
  return found
}

/** The workspace packages that these scripts import by name, and those on which they depend. No lock file covers them. */
export function workspacesUsedBy(scripts: string[], projects: string[]): string[] {
  const found = new Set<string>()
  const add = (name: string, from: string): void => {
    const link = ancestors(from)
      .map((place) => join(place, 'node_modules', name))
      .find(existsSync)
    const real = link && look(link, lstatSync)?.isSymbolicLink() && trace(link).real
    if (real && !real.includes('/node_modules/') && isPackageSource(real, projects)) found.add(real)
  }
  for (const script of scripts) for (const name of importedPackages(script)) add(name, dirname(script))
  for (const folder of found) {
    const manifest = join(folder, 'package.json')
    const { dependencies, peerDependencies } = asObject(existsSync(manifest) && parseObject(readUserText(manifest)))
    for (const name of Object.keys({ ...asObject(dependencies), ...asObject(peerDependencies) })) add(name, folder)
  }
  return [...found]
}

/** A checkout of this package holds worlds and their answers, in more places than `dist`. */
function isPackageSource(folder: string, projects: string[]): boolean {
  return folder !== ownPath() && !isBroad(folder, projects)
}

function linksIn(folder: string): string[] {
  return list(folder).flatMap((entry) => {
    const path = join(folder, entry.name)
    if (entry.isSymbolicLink()) return path
    return entry.name.startsWith('@') ? linksIn(path) : []
  })
}
