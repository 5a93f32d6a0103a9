import { offThread } from '../files/off-thread.ts'
import { FEW_PATHS, isSmall } from '../files/size.ts'
import type { SuitePlanning } from './planning.ts'
import { type Contents, type Reading, readContents } from './read-contents.ts'

const threaded = offThread<{ readContents: typeof readContents }>('plan/read-contents.ts')

/** What a program can read in each of these files and folders. By default they are a verifier's mounts. */
export function digestContents(
  paths: string[],
  planning: SuitePlanning,
  { kind = 'verifier', withheld = [] }: { kind?: Reading['kind']; withheld?: string[] } = {},
): Promise<Contents[]> {
  const read = async (path: string): Promise<Contents> => {
    const reading = { kind, hidden: [...planning.hidden, ...withheld], projects: planning.projects }
    const isBrief = reading.hidden.length <= FEW_PATHS && isSmall([path])
    return isBrief ? readContents(path, reading) : threaded.readContents(path, reading)
  }
  for (const path of paths) planning.dependencies.add(path)
  return Promise.all(
    [...new Set(paths)].map((path) => planning.once(JSON.stringify([kind, path, withheld]), () => read(path))),
  )
}
