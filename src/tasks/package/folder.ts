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

/** Whether a path in a package is, or holds, its tests or its solution, or those of a step. */
export function isScoringPath(path: string): boolean {
  return /^((steps\/[^/]+\/)?(tests|solution)(\/|$)|steps(\/[^/]+)?$)/.test(path)
}
