import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import which from 'which'
import type { Bounds } from '../../contracts/isolation.ts'
import { ancestors, isWithin, list, look, trace } from '../../files/paths.ts'
import { ownPath } from '../../input/own-package.ts'
import { isBroad, SYSTEM_FOLDERS, userFolders } from '../places.ts'
import { searchPath } from '../variables.ts'
import { importedFiles, isSource } from './imports.ts'
import { modulesAbove, workspacesUsedBy } from './node-modules.ts'
import { isRuntime, runtimeOf } from './runtime.ts'
import { behindShim } from './shim.ts'
import { wrappedPrograms } from './wrapper.ts'

const MANIFESTS = ['package.json', 'pyproject.toml', 'setup.py']
const SETTINGS = /^(package|[jt]sconfig.*)\.json$/
const MAX_WRAPPER_BYTES = 64 * 1024

export const NO_BOUNDS: Bounds = { root: null, projects: [], withheld: [] }

export interface ProgramInstallation {
  /** The files and folders that the program needs to read. They may lead through links. */
  readable: string[]
  /** The program's own files, folder and workspace packages, whose contents make it what it is: no runtime, and no dependencies. */
  files: string[]
}

/** What an executable or a script needs in order to run, as the disk has it now. */
export function installationOf(program: string, bounds: Bounds = NO_BOUNDS): ProgramInstallation {
  const found = { readable: new Set<string>(), files: new Set<string>() }
  const programs = new Set([program])
  for (const next of programs) {
    const { readable, files, starts } = examine(behindShim(next), bounds)
    for (const path of readable) found.readable.add(path)
    for (const path of files) found.files.add(path)
    for (const path of starts) programs.add(path)
  }
  return { readable: [...found.readable], files: [...found.files].sort() }
}

export function isOwnScript(file: string): boolean {
  return isWithin(file, ownPath('dist')) || isWithin(file, ownPath('assets'))
}

function examine(program: string, bounds: Bounds): ProgramInstallation & { starts: string[] } {
  const { real, links } = trace(program)
  const stats = look(real)
  if (!stats?.isFile())
    return { readable: stats?.isDirectory() && !isBroad(real, bounds.projects) ? [program] : [], files: [], starts: [] }
  const runtimes = [...links.keys(), real].map((path) => runtimeOf(path, bounds.projects))
  const head = readHead(real)
  const interpreter = interpreterOf(head)
  const isShell = /sh$/.test(interpreter.at(-1) ?? real) && stats.size <= MAX_WRAPPER_BYTES
  const wrapped = isShell && head ? wrappedPrograms(readFileSync(real, 'utf8'), dirname(real)) : []
  const own = ownFiles(real, interpreter.at(-1) ?? '', isSource(real) || interpreter.length > 0, bounds)
  return {
    readable: [program, ...own.readable, ...runtimes.flatMap(({ readable }) => readable)],
    files: own.files,
    starts: [...interpreter, ...wrapped, ...runtimes.flatMap(({ starts }) => starts)].flatMap(
      (name) => (name.startsWith('/') ? name : which.sync(name, { path: searchPath(), nothrow: true })) ?? [],
    ),
  }
}

function ownFiles(
  file: string,
  interpreter: string,
  isScript: boolean,
  { root, projects }: Bounds,
): ProgramInstallation {
  const folder = dirname(file)
  const above = ancestors(folder)
  if (isOwnScript(file)) {
    const files = importedFiles(file, interpreter)
    return { readable: [...files, ownPath('package.json'), ...modulesAbove([folder], projects)], files }
  }
  if (file.includes('/node_modules/')) {
    const manifest = above.map((at) => join(at, 'package.json')).find(existsSync)
    return { readable: modulesAbove([folder], projects), files: manifest ? [file, manifest] : [file] }
  }
  const isUsers = userFolders().some((place) => place !== '/' && isWithin(file, place))
  const isSystems = !isUsers && /\/(s?bin|lib\w*)\//.test(file) && SYSTEM_FOLDERS.some((at) => isWithin(file, at))
  if (isSystems || isRuntime(dirname(folder), projects)) return { readable: [], files: isScript ? [file] : [] }
  if (!isScript) return { readable: [], files: [file] }

  const home = root ?? defaultRoot(folder, projects)
  const imported = importedFiles(file, interpreter, home)
  const files = root ? imported.filter((path) => path === file || isWithin(path, root)) : imported
  const folders = [...new Set(files.map(dirname))]
  const settings = [...new Set(folders.flatMap(ancestors))].flatMap((at) =>
    list(at).flatMap(({ name }) => (SETTINGS.test(name) ? join(at, name) : [])),
  )
  // A shell or Python script may well start Node, so these are not for JavaScript alone.
  return {
    readable: [home ?? file, ...files, ...settings, ...modulesAbove(folders, projects)],
    files: [home ?? file, ...files, ...workspacesUsedBy(files, projects)],
  }
}

/** The package of the scripts in a folder, or else the folder. Neither may be the project, nor a folder on PATH. */
function defaultRoot(folder: string, projects: string[]): string | undefined {
  const above = ancestors(folder)
  const narrow = above.slice(
    0,
    above.findIndex((at) => isBroad(at, projects)),
  )
  const ownPackage = narrow.find((at) => MANIFESTS.some((name) => existsSync(join(at, name))))
  const isOnPath = searchPath()
    .split(':')
    .some((at) => trace(at).real === folder)
  return ownPackage ?? (isOnPath ? undefined : narrow[0])
}

export function readHead(file: string): string {
  try {
    const descriptor = openSync(file, 'r')
    const bytes = Buffer.alloc(512)
    const length = readSync(descriptor, bytes)
    closeSync(descriptor)
    return bytes.toString('utf8', 0, length)
  } catch {
    return ''
  }
}

/** The program on a `#!` line and, after `env`, the one that it starts. */
export function interpreterOf(head: string): string[] {
  const [first, ...rest] = /^#! *(.*)/.exec(head)?.[1]?.trim().split(/\s+/) ?? []
  if (!first) return []
  return basename(first) === 'env' ? [first, ...rest.filter((word) => !/^-|=/.test(word)).slice(0, 1)] : [first]
}
