import { type ChildProcess, spawn } from 'node:child_process'
import type { Exit } from '../../contracts/isolation.ts'
import type { Launch } from './messages.ts'
import { signal } from './sweep.ts'

export interface Running {
  child: ChildProcess
  /** Rejects if the program never started. */
  exited: Promise<Exit>
  kill(signal: NodeJS.Signals): void
  /** For a program whose children can outlive it: its process group, while that may have members. */
  leader?(): number | undefined
}

/** Starts a program in a session of its own. */
export function startPlain({ command: [file = '', ...args], cwd, env }: Launch): Running {
  const child = spawn(file, args, { cwd, env, detached: true })
  let leader = child.pid
  const exited = new Promise<Exit>((resolve, reject) => {
    child.on('error', reject).on('exit', (code, name) => {
      // The number of an empty group may go to a stranger.
      if (leader && !signal(-leader, 0)) leader = undefined
      resolve({ code, signal: name })
    })
  })
  return { child, exited, kill: (name) => child.kill(name), leader: () => leader }
}
