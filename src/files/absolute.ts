import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** A path as a user writes it: from `folder`, or from `~/`. */
export function absolute(folder: string, path: string): string {
  return path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(folder, path)
}
