import { existsSync, readFileSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { ancestors, isWithin, list, trace } from '../files/paths.ts'

const LINUX = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/libx32',
  '/etc',
  '/nix/store',
  '/home/linuxbrew/.linuxbrew',
]
const MACOS = [
  ...['/usr', '/bin', '/sbin', '/etc', '/opt/homebrew', '/opt/local', '/nix/store', '/var/select', '/var/db/timezone'],
  // Not all of /System: the data volume, with every home, is mounted below it too.
  ...['/System/Library', '/System/Cryptexes', '/System/Volumes/Preboot/Cryptexes', '/var/db/dyld'],
  ...['/Library/Apple', '/Library/Developer', '/Library/Frameworks', '/Applications/Xcode.app'],
]
const OUR_CONFIG = /^aec\.config\.\w+$/

/** Where the system's tools are. Every box may read these. */
export const SYSTEM_FOLDERS: string[] = process.platform === 'darwin' ? MACOS : LINUX

export const SHARED_MEMORY = '/dev/shm'

export function temporaryFolders(): string[] {
  return [tmpdir(), '/tmp', SHARED_MEMORY].map((folder) => trace(folder).real)
}

/** The user's home, the folder that we run in, and its repository. */
export function userFolders(): string[] {
  const repository = ancestors(process.cwd()).find((folder) => existsSync(join(folder, '.git')))
  return [trace(homedir()).real, process.cwd(), repository ?? process.cwd()]
}

/**
 * True for a folder that is or holds a project, the user's home or a temporary folder. It has more than one program's
 * files, so it is an agent's only if declared as its `root`. A project is one of those given, or has our config.
 */
export function isBroad(folder: string, projects: string[]): boolean {
  if ([...projects, ...userFolders(), ...temporaryFolders()].some((place) => isWithin(place, folder))) return true
  return list(folder).some(({ name }) => OUR_CONFIG.test(name) || usesOurPlugin(folder, name))
}

function usesOurPlugin(folder: string, name: string): boolean {
  return /^vite(st)?\.config\.\w+$/.test(name) && readFileSync(join(folder, name)).includes('vitest-aec')
}

/** Where a scorer's box has its own HOME, temporary folder and helpers. */
export const SCORER_FOLDER = '/aec/scorer'
/** What a scorer sees in a sandbox, and an agent does not. */
export const SCORER_PLACES: string[] = ['/tests', '/logs', SCORER_FOLDER]
