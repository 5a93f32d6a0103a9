import { join } from 'node:path'
import { list, look } from './paths.ts'

/** Reading or copying this much takes about as long as handing the work to another thread and waiting for it. */
const SMALL = { files: 64, bytes: 1024 * 1024 }

/** This many paths can be resolved in a few milliseconds. */
export const FEW_PATHS = 500

/** True if work on this many files and bytes is too brief to be worth another thread. */
export function isLittleWork(files: number, bytes = 0): boolean {
  return files <= SMALL.files && bytes <= SMALL.bytes
}

/** The same for all that these files and folders hold. It stops looking as soon as the answer is no. */
export function isSmall(paths: string[]): boolean {
  const found = [...paths]
  let bytes = 0
  for (const path of found) {
    const stats = look(path)
    if (stats?.isDirectory()) for (const { name } of list(path)) found.push(join(path, name))
    else bytes += stats?.size ?? 0
    if (!isLittleWork(found.length, bytes)) return false
  }
  return true
}
