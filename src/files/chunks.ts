import { closeSync, constants, fstatSync, openSync, readSync, writeFileSync } from 'node:fs'

const CHUNK_BYTES = 1024 * 1024
const FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK

/** A regular file's bytes, a chunk at a time. It refuses a link, and never blocks on a FIFO. */
export function* readChunks(file: string | Buffer): Generator<Buffer> {
  const descriptor = openSync(file, FLAGS)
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

/** Copies a file to a new one. Node's own copy truncates its target, and ext4 then sends each file to the disk at once. */
export function copyFile(file: string | Buffer, target: string | Buffer, mode: number): void {
  const descriptor = openSync(target, 'wx', mode)
  try {
    for (const chunk of readChunks(file)) writeFileSync(descriptor, chunk)
  } finally {
    closeSync(descriptor)
  }
}

/** Up to `length` bytes of a file, starting at `from`. */
export function readPart(file: string, from: number, length: number): Buffer {
  const descriptor = openSync(file, FLAGS)
  try {
    const part = Buffer.allocUnsafe(length)
    return part.subarray(0, readSync(descriptor, part, 0, length, from))
  } finally {
    closeSync(descriptor)
  }
}
