import { createWriteStream, renameSync, rmSync } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { createGzip } from 'node:zlib'
import { Header, type HeaderData, Pax } from 'tar'

const BLOCK_BYTES = 512
/** Each write to gzip is a trip to another thread, and most files of a run are tiny. */
const BATCH_BYTES = 1024 * 1024
const ZEROS = Buffer.alloc(2 * BLOCK_BYTES)
const EPOCH = new Date(0)

export interface Member extends Pick<HeaderData, 'path' | 'type' | 'mode' | 'linkpath'> {
  size: number
  content: Iterable<Buffer>
}

/** Writes a gzipped tar with no owners or times, a member at a time. `tar.create` would hold a job for every file. */
export async function writeArchive(file: string, members: Iterable<Member>): Promise<void> {
  const partial = `${file}.partial`
  try {
    await pipeline(inBatches(blocksOf(members)), createGzip({ chunkSize: BATCH_BYTES }), createWriteStream(partial))
    renameSync(partial, file)
  } finally {
    rmSync(partial, { force: true })
  }
}

function* blocksOf(members: Iterable<Member>): Generator<Buffer> {
  for (const { path, type, mode, linkpath, size, content } of members) {
    const block = Buffer.alloc(BLOCK_BYTES)
    const needsPax = new Header({ path, type, mode, linkpath, size, mtime: EPOCH }).encode(block)
    if (needsPax) yield new Pax({ path, linkpath, size }).encode()
    yield block
    yield* content
    yield ZEROS.subarray(0, (BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES)
  }
  yield ZEROS
}

function* inBatches(chunks: Iterable<Buffer>): Generator<Buffer> {
  const batch: Buffer[] = []
  let bytes = 0
  for (const chunk of chunks) {
    batch.push(chunk)
    bytes += chunk.length
    if (bytes < BATCH_BYTES) continue
    yield Buffer.concat(batch.splice(0))
    bytes = 0
  }
  yield Buffer.concat(batch)
}
