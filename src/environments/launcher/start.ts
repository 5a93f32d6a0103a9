import type { Exit } from '../../contracts/isolation.ts'
import type { Launch } from './messages.ts'
import { type Piped, spawnPiped } from './stdio.ts'
import { signal } from './sweep.ts'

export interface Running extends Piped {
  /** Rejects if the program never started. */
  exited: Promise<Exit>
  kill(signal: NodeJS.Signals): void
  /** For a program whose children can outlive it: its process group, while that may have members. */
  leader?(): number | undefined
  /** For a sandbox: the path of its own `/proc`, or null while it is not running. */
  proc?(): string | null
  /** For a container's holder: ends every program in it, and leaves it open. */
  endPrograms?(): void
  /** True if what it leaves running lives on, and may still write to its outputs. */
  leavesProcesses?: boolean
}

export function startPlain(launch: Launch): Running {
  const piped = spawnPiped(launch)
  const { child } = piped
  let leader = child.pid
  const exited = new Promise<Exit>((resolve, reject) => {
    child.on('error', reject).on('exit', (code, name) => {
      // The number of an empty group may go to a stranger.
      if (leader && !signal(-leader, 0)) leader = undefined
      resolve({ code, signal: name })
    })
  })
  return { ...piped, exited, kill: (name) => child.kill(name), leader: () => leader }
}
