import { existsSync } from 'node:fs'
import { basename, join, sep } from 'node:path'

export function isPackage(folder: string): boolean {
  return existsSync(join(folder, 'task.toml'))
}

/** The path below the nearest folder named `tasks`, or else the folder's name. */
export function idOf(folder: string): string {
  const parts = folder.normalize().split(sep)
  const root = parts.lastIndexOf('tasks', -2)
  return root === -1 ? basename(folder).normalize() : parts.slice(root + 1).join('/')
}
