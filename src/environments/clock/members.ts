import type { BoxProcesses } from '../../contracts/isolation.ts'
import { readProc } from '../launcher/processes.ts'
import { MARKER } from '../launcher/sweep.ts'
import { listIds, readStat } from './proc.ts'

/** After this long with no look, a known id may have gone to another process. */
const FORGET_MS = 5000
const MARK = new RegExp(`(?:^|\0)${MARKER}=([^\0]*)`)

/** A process as it was first seen, so that an orphan keeps its parent. */
interface Known {
  parent: number
  session: number
  startedMs: number
  /** Its box's marker, once that has been looked for. */
  mark?: string | null
}

/** Shared by all boxes, so that each process of the machine is read once. */
let table = new Map<number, Known>()
let lookedAt = -Infinity

/** The ids of a box's live processes: its programs, their sessions, orphans that carry its marker, and all their children. */
export function membersOf({ leaders, marks }: BoxProcesses): number[] {
  refresh()
  const verdicts = new Map<number, boolean>()
  const isMember = (pid: number): boolean => {
    const known = table.get(pid)
    if (!known || verdicts.has(pid)) return verdicts.get(pid) ?? false
    // Ids that were used again could form a circle.
    verdicts.set(pid, false)
    const isLed = leaders.includes(pid) || leaders.includes(known.session)
    const verdict = isLed || isMember(known.parent) || marks.includes(markOfOrphan(pid, known) ?? '')
    verdicts.set(pid, verdict)
    return verdict
  }
  return [...table.keys()].filter(isMember)
}

function refresh(): void {
  const earlier = performance.now() - lookedAt < FORGET_MS ? table : new Map<number, Known>()
  table = new Map()
  for (const pid of listIds('')) {
    const known = earlier.get(pid) ?? readStat(String(pid))
    if (known) table.set(pid, known)
  }
  lookedAt = performance.now()
}

/** An orphan of a box is younger than we are, and is taken in by a process that is not. */
function markOfOrphan(pid: number, known: Known): string | null {
  const ours = table.get(process.pid)?.startedMs ?? 0
  if (known.startedMs <= ours || (table.get(known.parent)?.startedMs ?? 0) > ours) return null
  if (known.mark === undefined) known.mark = MARK.exec(readProc(`${pid}/environ`))?.[1] ?? null
  return known.mark
}
