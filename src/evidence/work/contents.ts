import { createHash } from 'node:crypto'
import { closeSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import { readChunks, readPart } from '../../files/chunks.ts'
import type { RetainedFile } from '../retained-file.ts'

/** The contents that `output/` lacks: one gzip member for each chunk of each file. */
export const PACK_FILE = 'work.gz'

/** Where a file's contents are saved: as a file, by its path from the trial's folder, or as members of the pack. */
export type Saved = { file: string } | { offset: number; lengths: number[] }

export function addToPack(pack: RetainedFile, file: string | Buffer): Saved {
  const saved = { offset: pack.offered, lengths: [] as number[] }
  let level = 1
  for (const chunk of readChunks(file)) {
    const member = gzipSync(chunk, { level })
    // The rest of a file that does not shrink is only stored, which is many times as fast.
    if (member.length > chunk.length * 0.9) level = 0
    pack.write(member)
    saved.lengths.push(member.length)
  }
  return saved
}

/** Makes a new file from saved contents. Throws unless they have this SHA-256. */
export function writeSaved(saved: Saved, sha256: string, folder: string, file: string | Buffer): void {
  const sum = createHash('sha256')
  const descriptor = openSync(file, 'wx', 0o600)
  try {
    for (const chunk of chunksOf(saved, folder)) {
      sum.update(chunk)
      writeFileSync(descriptor, chunk)
    }
  } finally {
    closeSync(descriptor)
  }
  if (sum.digest('hex') !== sha256) throw new Error(`the saved contents of ${file} have changed`)
}

function* chunksOf(saved: Saved, folder: string): Generator<Buffer> {
  if ('file' in saved) {
    yield* readChunks(saved.file.startsWith('/') ? saved.file : join(folder, saved.file))
    return
  }
  let offset = saved.offset
  for (const length of saved.lengths) {
    yield gunzipSync(readPart(join(folder, PACK_FILE), offset, length))
    offset += length
  }
}
