import { readFileSync } from 'node:fs'
import { isLitter } from '../../files/digest.ts'
import { look } from '../../files/paths.ts'
import { walk } from '../../files/walk.ts'
import { maskableIn } from './masks.ts'

const MAX_FILE_BYTES = 4 * 2 ** 20
const MAX_BYTES = 64 * 2 ** 20

/**
 * What the masks would match in these files and folders. People wrote it, so it is no noise.
 * @public Another thread calls it by name.
 */
export function maskableInFiles(paths: string[], patterns: string[]): string[] {
  const found = new Set<string>()
  let room = MAX_BYTES
  for (const file of filesIn(paths)) {
    const stats = look(file)
    if (!stats?.isFile() || stats.size > Math.min(room, MAX_FILE_BYTES)) continue
    const bytes = readFileSync(file)
    if (bytes.includes(0)) continue
    room -= bytes.length
    for (const text of maskableIn(bytes.toString(), patterns)) found.add(text)
  }
  return [...found]
}

function* filesIn(paths: string[]): Generator<string> {
  for (const path of paths) {
    if (!look(path)?.isDirectory()) yield path
    else
      for (const { file } of walk(path, (entry) => isLitter(entry) || entry.dirent.name === 'node_modules')) yield file
  }
}
