// A recording holds a baseline's tapes: a signature, blocks of tapes, an index, and the index's length.
// A block is compressed whole, so prompts that trials share cost little, and reading a tape needs only its block.

import { closeSync, fstatSync, mkdirSync, openSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib'
import type { Caller, TapeLine } from '../../contracts/replay.ts'
import { digestFile } from '../../files/digest.ts'
import { look } from '../../files/paths.ts'
import { newestTape, readTape } from './tape-files.ts'

/** The zero byte tells git that it is no text, so that no line end is changed. */
const SIGNATURE = Buffer.from('aec.recording/1\n\0')
const BLOCK_BYTES = 4 * 2 ** 20
const MAX_BLOCK_BYTES = 500 * 2 ** 20
const COMPRESSION = { params: { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 23 } }

/** Where a tape lies: its block's place and size in the file, and its own in the block. */
export type TapePlace = [blockStart: number, blockBytes: number, start: number, bytes: number]

export interface Written {
  sha256: string
  bytes: number
  /** For each of the tapes. */
  calls: Record<Caller, number>[]
}

/**
 * Packs the newest tape of each of these trials' folders. Null, with no file left, if none holds a call.
 * @public Another thread calls it by name.
 */
export function writeRecording(file: string, trials: { name: string; folder: string }[]): Written | null {
  mkdirSync(dirname(file), { recursive: true })
  const partial = `${file}.partial`
  const descriptor = openSync(partial, 'w')
  const index: [string, TapePlace][] = []
  let [written, blockBytes] = [0, 0]
  const block: { name: string; tape: Buffer }[] = []
  const append = (bytes: Buffer): void => {
    writeFileSync(descriptor, bytes)
    written += bytes.length
  }
  const flush = (): void => {
    const packed = brotliCompressSync(Buffer.concat(block.map(({ tape }) => tape)), COMPRESSION)
    let start = 0
    for (const { name, tape } of block.splice(0)) {
      index.push([name, [written, packed.length, start, tape.length]])
      start += tape.length
    }
    append(packed)
    blockBytes = 0
  }
  try {
    append(SIGNATURE)
    const calls = trials.map(({ name, folder }) => {
      const counts = { agent: 0, user: 0, judge: 0 }
      const read = readTape(newestTape(folder))
      if (!read) return counts
      for (const { caller } of read.calls) counts[caller]++
      const lines: TapeLine[] = [{ head: read.head }, ...read.calls.map(({ from: _, ...call }) => ({ call }))]
      const tape = Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join(''))
      block.push({ name, tape })
      blockBytes += tape.length
      if (blockBytes >= BLOCK_BYTES) flush()
      return counts
    })
    flush()
    const packedIndex = brotliCompressSync(JSON.stringify(index), COMPRESSION)
    const length = Buffer.alloc(4)
    length.writeUInt32BE(packedIndex.length)
    append(Buffer.concat([packedIndex, length]))
    if (!calls.some((counts) => Object.values(counts).some(Boolean))) {
      rmSync(file, { force: true })
      return null
    }
    const sha256 = digestFile(partial)
    // Watch mode would take a rewrite for a change.
    if (!look(file) || digestFile(file) !== sha256) renameSync(partial, file)
    return { sha256, bytes: written, calls }
  } finally {
    closeSync(descriptor)
    rmSync(partial, { force: true })
  }
}

/** Throws if the file is no recording that this release can read. */
export function readIndex(file: string): Map<string, TapePlace> {
  return withFile(file, (read, size) => {
    if (!read(0, SIGNATURE.length).equals(SIGNATURE)) throw new Error('it is not in the format aec.recording/1')
    const length = read(size - 4, 4).readUInt32BE()
    return new Map(JSON.parse(unpack(read(size - 4 - length, length)).toString()))
  })
}

/** @public Another thread calls it by name. */
export function extractTape(file: string, [blockStart, blockBytes, start, bytes]: TapePlace, to: string): void {
  const block = unpack(withFile(file, (read) => read(blockStart, blockBytes)))
  mkdirSync(dirname(to), { recursive: true })
  writeFileSync(to, block.subarray(start, start + bytes))
}

function unpack(packed: Buffer): Buffer {
  return brotliDecompressSync(packed, { maxOutputLength: MAX_BLOCK_BYTES, chunkSize: 2 ** 20 })
}

function withFile<Value>(
  file: string,
  use: (read: (start: number, bytes: number) => Buffer, size: number) => Value,
): Value {
  const descriptor = openSync(file, 'r')
  try {
    const { size } = fstatSync(descriptor)
    const read = (start: number, bytes: number): Buffer => {
      if (start < 0 || start + bytes > size) throw new Error('it is cut short')
      const buffer = Buffer.alloc(bytes)
      readSync(descriptor, buffer, 0, bytes, start)
      return buffer
    }
    return use(read, size)
  } finally {
    closeSync(descriptor)
  }
}
