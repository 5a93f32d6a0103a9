import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { relative, resolve } from 'node:path'
import { escapePath, globSync, isDynamicPattern } from 'tinyglobby'
import { absolute } from '../files/absolute.ts'

export function isPath(text: string): boolean {
  return /^(\.\.?|~)?\//.test(text)
}

/** Whether git takes this for a URL: anything with a colon before its first slash. */
export function isRemote(repository: string): boolean {
  return /^[^/]+:/.test(repository)
}

/** What a path or a glob matches, in order. A path that exists is never read as a glob. */
export function matchPaths(folder: string, pattern: string): string[] {
  const path = absolute(folder, pattern)
  if (existsSync(path)) return [path]
  if (!isDynamicPattern(pattern)) return []
  const options = {
    cwd: folder,
    absolute: true,
    onlyFiles: false,
    expandDirectories: false,
    ignore: ['**/node_modules/**'],
  }
  return globSync(
    pattern.replace(/^~(?=\/)/, () => escapePath(homedir())),
    options,
  )
    .map((match) => resolve(match))
    .sort()
}

/** The part of a glob before its first wildcard. */
export function baseOf(folder: string, pattern: string): string {
  const parts = pattern.split('/')
  const wild = parts.findIndex((part) => part && isDynamicPattern(part))
  return absolute(
    folder,
    wild === -1 || existsSync(absolute(folder, pattern)) ? pattern : parts.slice(0, wild).join('/'),
  )
}

export function shown(path: string): string {
  return relative(process.cwd(), path) || '.'
}
