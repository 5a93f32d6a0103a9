import { readdirSync } from 'node:fs'
import { describeProcess } from '../launcher/processes.ts'
import { MARKER } from '../launcher/sweep.ts'

const MARK = new RegExp(`(?:^|\\0)${MARKER}=([^\\0]*)`)
/** Within this time process ids cannot have gone full circle. */
const TRUSTED_MS = 3000

/** Tells which box each of the host's processes belongs to. A process is read once, so a look costs what is new. */
export class Members {
  /** Null for a stranger. */
  #boxOf = new Map<number, string | null>()
  #listedAt = 0

  /** The processes of each box, given those that the launcher started for it. */
  list(started: Map<string, number[]>): Map<string, number[]> {
    const programs = new Map([...started].flatMap(([box, pids]) => pids.map((pid) => [pid, box] as const)))
    if (performance.now() - this.#listedAt > TRUSTED_MS) this.#boxOf.clear()
    const known = new Map<number, string | null>()
    const find = (pid: number): string | null | undefined => {
      const earlier = programs.get(pid) ?? (known.has(pid) ? known : this.#boxOf).get(pid)
      const box = earlier === undefined ? trace(pid) : earlier
      if (box !== undefined) known.set(pid, box)
      return box
    }
    const trace = (pid: number): string | null | undefined => {
      const found = describeProcess(pid)
      if (!found) return undefined
      const box = programs.get(found.session) ?? (found.parent > 1 ? find(found.parent) : null)
      if (box) return box
      // Outside a sandbox, a daemon has left both its session and its parent.
      const environment = found.isKernel ? '' : found.environment()
      if (environment === null) return undefined
      const marked = MARK.exec(environment)?.[1] ?? ''
      return started.has(marked) ? marked : null
    }

    const members = new Map([...started.keys()].map((name): [string, number[]] => [name, []]))
    for (const pid of pidsIn('/proc')) members.get(find(pid) ?? '')?.push(pid)
    this.#boxOf = known
    this.#listedAt = performance.now()
    return members
  }
}

/** The processes that a mount of `/proc` shows. */
export function pidsIn(proc: string): number[] {
  try {
    return readdirSync(proc).map(Number).filter(Boolean)
  } catch {
    return []
  }
}
