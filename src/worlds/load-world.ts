import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import type { World } from '../contracts/world.ts'
import { digestOf } from '../files/digest.ts'
import { ConfigError } from '../input/errors.ts'
import { ownPath } from '../input/own-package.ts'
import { importUserModule, readUserText } from '../input/user-files.ts'
import { suggest } from '../input/validate.ts'
import { BUILT_IN_WORLDS } from './built-in.ts'
import { checkWorld } from './check-world.ts'
import { worldSkill } from './skill.ts'

/** Where this package holds the built-in worlds' rules. */
const RULE_FOLDERS = ['src/worlds', 'dist/src/worlds', 'dist/src/bundle']

export interface LoadedWorld {
  world: World
  builtIn: boolean
  /** The name of a built-in world, or the absolute path of a user's. */
  source: string
  digest: string
  /** The world's code and profiles. */
  files: string[]
}

/** A built-in world by its name, or a user's by its path. */
export async function loadWorld(name: string, folder: string): Promise<LoadedWorld> {
  const skill = worldSkill().digest
  const builtIn = BUILT_IN_WORLDS.get(name)
  if (builtIn) {
    const { default: world } = await builtIn.load()
    const files = RULE_FOLDERS.map((folder) => ownPath(folder)).filter((path) => existsSync(path))
    return { world, builtIn: true, source: name, digest: digestOf([name, builtIn.version, skill]), files }
  }
  if (!/[./]/.test(name)) {
    const hint = suggest(name, [...BUILT_IN_WORLDS.keys()])
    throw new ConfigError(`There is no world "${name}".${hint} Name a world of your own by its path: ./my-world.ts`)
  }
  const source = resolve(folder, name)
  const { value, files, packages } = await importUserModule(source)
  const contents = files.map((file) => digestOf(readUserText(file))).sort()
  const world = checkWorld(value, source)
  return { world, builtIn: false, source, digest: digestOf([contents, packages, skill]), files }
}
