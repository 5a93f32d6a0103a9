import { once } from 'node:events'
import { readlinkSync, rmSync, symlinkSync } from 'node:fs'
import { connect, createServer, type Server } from 'node:net'
import { join } from 'node:path'
import { shortRoot } from '../environments/scratch.ts'
import { ConfigError } from '../input/errors.ts'

export const LOCK = '.lock'
export const SOCKET_NAME = /\/aec-\w+\/run\d+\.sock$/

let serial = 0

/**
 * Claims a run's folder for this process. The claim is a link to a socket that we listen on,
 * so it lapses by itself when we are killed. Closing the server gives it up. The socket is also the run's control channel.
 */
export async function lockRun(folder: string): Promise<Server> {
  const lock = join(folder, LOCK)
  const socket = join(shortRoot(), `run${serial++}.sock`)
  const server = createServer((connection) => connection.on('error', () => {}))
    .listen(socket)
    .unref()
  await once(server, 'listening')
  for (;;) {
    try {
      symlinkSync(socket, lock)
      // If the folder was removed, another run may have made and claimed it since.
      return server.on('close', () => holderOf(folder) === socket && rmSync(lock, { force: true }))
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
    }
    const holder = readlinkSync(lock)
    if (await answers(holder)) {
      server.close()
      throw new ConfigError({ file: folder, message: 'is in use by a run that is still going' })
    }
    if (readlinkSync(lock) === holder) rmSync(lock)
  }
}

/** The socket of the run that last claimed a folder, if any. */
export function holderOf(folder: string): string | null {
  try {
    return readlinkSync(join(folder, LOCK))
  } catch {
    return null
  }
}

export async function isLive(folder: string): Promise<boolean> {
  const holder = holderOf(folder)
  return holder !== null && answers(holder)
}

async function answers(socket: string): Promise<boolean> {
  const connection = connect(socket)
  const connected = await once(connection, 'connect').then(
    () => true,
    // A suspended process accepts nothing, so its queue of connections fills up.
    (error) => error.code === 'EAGAIN',
  )
  connection.destroy()
  return connected
}
