import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, fstatSync, open } from 'node:fs'
import { utimes } from 'node:fs/promises'
import { promisify } from 'node:util'
import { look } from '../../../files/paths.ts'

/** Linux has a command for these locks. macOS takes them in `open`: O_SHLOCK, O_EXLOCK and O_NONBLOCK. */
const LOCKS = {
  shared: { flock: ['--shared'], macos: 0x10 },
  alone: { flock: ['--exclusive'], macos: 0x20 },
  'alone-if-free': { flock: ['--exclusive', '--nonblock'], macos: 0x20 | 0x4 },
}
const IS_TAKEN = 75

/**
 * Locks a folder, and gives the descriptor that holds the lock. The kernel ends the lock when every copy of that is
 * closed, so none outlasts a kill. Null if the folder is gone or, with `alone-if-free`, in use.
 */
export async function lockFolder(
  folder: string,
  how: keyof typeof LOCKS,
  signal?: AbortSignal,
): Promise<number | null> {
  const isMac = process.platform === 'darwin'
  const lock = await promisify(open)(folder, isMac ? LOCKS[how].macos : 'r').catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'EAGAIN') return null
    throw error
  })
  if (lock === null) return null
  let isHeld = false
  try {
    // Whoever had the lock before may have removed the folder.
    isHeld = (isMac || (await flock(lock, LOCKS[how].flock, signal))) && look(folder)?.ino === fstatSync(lock).ino
    return isHeld ? lock : null
  } finally {
    if (!isHeld) closeSync(lock)
  }
}

/** Keeps `aec clean` from a folder of the cache for as long as this process lives. False if there is no such folder. */
export async function useFolder(folder: string): Promise<boolean> {
  if ((await lockFolder(folder, 'shared')) === null) return false
  const now = new Date()
  await utimes(folder, now, now)
  return true
}

async function flock(descriptor: number, flags: string[], signal: AbortSignal | undefined): Promise<boolean> {
  const args = [...flags, `--conflict-exit-code=${IS_TAKEN}`, '3']
  const [code] = await once(spawn('flock', args, { stdio: ['ignore', 'ignore', 'ignore', descriptor], signal }), 'exit')
  if (code !== 0 && code !== IS_TAKEN) throw new Error(`the cache cannot be locked: flock ended with ${code}`)
  return code === 0
}
