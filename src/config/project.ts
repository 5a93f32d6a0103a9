import { statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { parseEnv } from 'node:util'
import type { Fault } from '../contracts/faults.ts'
import { configSchema, type ProjectConfig } from '../contracts/suite-schema.ts'
import { ancestors, look } from '../files/paths.ts'
import { readUserText } from '../input/user-files.ts'
import { readModuleSource } from './module-source.ts'
import { type Locate, type Source, soundPart } from './source.ts'
import { readYamlSource } from './yaml-source.ts'

const EXTENSIONS = ['.ts', '.mts', '.cts', '.js', '.mjs', '.cjs', '.yaml', '.yml', '.json']
export const CONFIG_NAMES: string[] = EXTENSIONS.map((extension) => `aec.config${extension}`)

/** The variables that each `.env` has set. */
const setByFile = new Map<string, [name: string, value: unknown][]>()

export interface Project {
  root: string
  /** Its `aec.config.*`, if it has one. */
  file: string | null
  /** That file and the local files that it imports. */
  files: string[]
  /** Without the parts at fault. */
  config: ProjectConfig
  locate: Locate
  faults: Fault[]
}

/** Finds the config in a folder or above it, as far as the package's root, and reads the project's `.env`. */
export async function loadProject(cwd: string): Promise<Project> {
  const faults: Fault[] = []
  const file = findConfig(resolve(cwd))
  loadEnvFile(file ? dirname(file) : cwd)
  if (!file) return { root: resolve(cwd), file: null, files: [], config: {}, locate: () => ({}), faults }
  const source = /\.[cm]?[jt]s$/.test(file) ? await readModuleSource(file, faults) : readYamlSource(file, faults)
  const { value, locate, files = [file] }: Source & { files?: string[] } = source
  const config = soundPart<ProjectConfig>({ value: value ?? {}, locate }, configSchema, faults)
  return { root: dirname(file), file, files, config, locate, faults }
}

function findConfig(start: string): string | undefined {
  for (const folder of ancestors(start)) {
    const holds = (name: string): boolean => look(join(folder, name))?.isFile() === true
    const name = CONFIG_NAMES.find(holds)
    if (name || ['package.json', 'package.yaml'].some(holds)) return name && join(folder, name)
  }
  return undefined
}

/** Variables that are set already win, unless this file set them: watch mode and workers read it again. */
function loadEnvFile(folder: string): void {
  const file = join(folder, '.env')
  // A folder of this name is a Python environment.
  const declared = statSync(file, { throwIfNoEntry: false })?.isFile() ? parseEnv(readUserText(file)) : {}
  for (const [name, value] of setByFile.get(file) ?? []) if (process.env[name] === value) delete process.env[name]
  const fresh = Object.entries(declared).filter(([name]) => process.env[name] === undefined)
  Object.assign(process.env, Object.fromEntries(fresh))
  setByFile.set(file, fresh)
}
