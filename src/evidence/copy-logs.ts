// Runs off the main thread.
import type { Destination } from '../contracts/context.ts'
import type { Kept } from '../contracts/record.ts'
import { walk } from '../files/walk.ts'
import { messageOf } from '../input/errors.ts'
import { type Copied, KeptFiles } from './kept-files.ts'
import { redactorFor } from './redactor.ts'

export function copyLog(
  { folder, secrets }: Destination,
  copied: Copied,
  path: string,
  file: string,
): Kept & { bytes: number } {
  const kept = new KeptFiles(folder, redactorFor(secrets), copied)
  const bytes = kept.copy('log', path, file)?.bytes ?? 0
  return { ...kept.take(), bytes }
}

/** Copies the regular files below `from` to the folder `to`. A name that is `taken` there gets "own-" in front. */
export function copyLogs({ folder, secrets }: Destination, from: string, to: string, taken: string[]): Kept {
  const kept = new KeptFiles(folder, redactorFor(secrets))
  const files: [path: string, file: string][] = []
  try {
    for (const { path, file, dirent } of walk(from)) if (dirent.isFile()) files.push([path, file])
  } catch (error) {
    kept.cut(to, `could not be read: ${messageOf(error)}`)
  }
  for (const [path, file] of files)
    kept.copy('log', `${to}/${taken.includes(path.split('/')[0] ?? '') ? 'own-' : ''}${path}`, file)
  return kept.take()
}
