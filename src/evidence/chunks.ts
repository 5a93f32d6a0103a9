import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs'

const CHUNK_BYTES = 1024 * 1024

/** A regular file's bytes, a chunk at a time. It refuses a link, and never blocks on a FIFO. */
export function* readChunks(file: string | Buffer): Generator<Buffer> {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  try {
    const stats = fstatSync(descriptor)
    if (!stats.isFile()) throw new Error(`${file} is not a regular file`)
    for (let left = stats.size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES))
      const length = readSync(descriptor, chunk)
      if (length === 0) return
      left -= length
      yield chunk.subarray(0, length)
    }
  } finally {
    closeSync(descriptor)
  }
}
