import { execFileSync } from 'node:child_process'
import { constants, openSync, unlinkSync } from 'node:fs'
import { SYSTEM_PATH } from '../../files/system-path.ts'

const MADE_AT_ONCE = 128

/** The two descriptors of a pipe. Reading from it never blocks. */
export interface Fifo {
  reader: number
  writer: number
}

const unused: string[] = []
let batches = 0

/** Node has no call that makes a real pipe, so this opens a named one in `spool`, and removes the name. */
export function openFifo(spool: string): Fifo {
  if (unused.length === 0) {
    const batch = `${spool}/pipe-${process.pid}-${batches++}`
    const names = Array.from({ length: MADE_AT_ONCE }, (_, index) => `${batch}-${index}`)
    // A program opens /dev/stdout anew, perhaps as one of an image's users. The folder keeps others out.
    execFileSync('mkfifo', ['-m', '666', ...names], { env: { PATH: SYSTEM_PATH.join(':') }, stdio: 'ignore' })
    unused.push(...names)
  }
  const name = unused.pop() ?? ''
  try {
    const reader = openSync(name, constants.O_RDONLY | constants.O_NONBLOCK)
    const writer = openSync(name, constants.O_WRONLY)
    unlinkSync(name)
    return { reader, writer }
  } catch (error) {
    // Something has cleared the folder, and so the others are gone too.
    unused.length = 0
    throw error
  }
}
