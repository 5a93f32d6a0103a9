import { Members } from '../limits/members.ts'
import type { RemoteProgram } from './remote-program.ts'

/** After this long with no look, a known id may have gone to another process. */
const FORGET_MS = 5000

/** The programs of this process's open boxes, by the boxes' markers. */
export const openBoxes = new Map<string, RemoteProgram[]>()
let members = new Members()
let lookedAt = -Infinity

/** The live processes of a box. Null unless a program has been asked for, and its end is not yet known. */
export function processesOf(box: string): number[] | null {
  if (process.platform !== 'linux' || !openBoxes.get(box)?.some((program) => !program.hasEnded())) return null
  if (performance.now() - lookedAt > FORGET_MS) members = new Members()
  lookedAt = performance.now()
  const leaders = new Map<string, number[]>()
  for (const [name, programs] of openBoxes)
    leaders.set(
      name,
      programs.flatMap((program) => program.leader() ?? []),
    )
  return members.list(leaders).get(box) ?? []
}
