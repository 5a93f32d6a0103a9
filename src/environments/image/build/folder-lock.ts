import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, fstatSync, openSync } from 'node:fs'
import { look } from '../../../files/paths.ts'

const FLAGS = { shared: ['--shared'], alone: ['--exclusive'], 'alone-if-free': ['--exclusive', '--nonblock'] }
const IS_TAKEN = 75

/**
 * Locks a folder, and gives the descriptor that holds the lock. The kernel ends the lock when every copy of that is
 * closed, so none outlasts a kill. Null if the folder is gone or, with `alone-if-free`, in use.
 */
export async function lockFolder(
  folder: string,
  how: keyof typeof FLAGS,
  signal?: AbortSignal,
): Promise<number | null> {
  if (!look(folder)) return null
  const lock = openSync(folder, 'r')
  let isHeld = false
  try {
    const args = [...FLAGS[how], `--conflict-exit-code=${IS_TAKEN}`, '3']
    const [code] = await once(spawn('flock', args, { stdio: ['ignore', 'ignore', 'ignore', lock], signal }), 'exit')
    if (code !== 0 && code !== IS_TAKEN) throw new Error(`${folder} cannot be locked: flock ended with ${code}`)
    // Whoever had the lock before may have removed the folder.
    isHeld = code === 0 && look(folder)?.ino === fstatSync(lock).ino
    return isHeld ? lock : null
  } finally {
    if (!isHeld) closeSync(lock)
  }
}
