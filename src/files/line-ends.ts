import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { readChunks } from './chunks.ts'

/** Git takes a file for binary if it finds a NUL this early, and converts the line ends of all others. */
const SNIFFED_BYTES = 8000
const CARRIAGE_RETURN = 13

export interface Hashes {
  exact: string
  withLf: string
}

export function isBinary(start: Buffer): boolean {
  return start.subarray(0, SNIFFED_BYTES).includes(0)
}

export function hasCrlf(file: string | Buffer): boolean {
  return readFileSync(file).includes('\r\n')
}

/** A file's SHA-256, and the one that it has in a checkout with LF line ends. */
export function hashBothWays(file: string | Buffer): Hashes {
  const exact = createHash('sha256')
  let withLf: typeof exact | undefined
  let isText: boolean | undefined
  let heldBack = ''
  for (const chunk of readChunks(file)) {
    isText ??= !isBinary(chunk)
    if (isText && chunk.includes(CARRIAGE_RETURN)) withLf ??= exact.copy()
    exact.update(chunk)
    if (!withLf) continue
    const text = heldBack + chunk.toString('latin1')
    heldBack = text.endsWith('\r') ? '\r' : ''
    withLf.update(text.slice(0, text.length - heldBack.length).replaceAll('\r\n', '\n'), 'latin1')
  }
  const sha256 = exact.digest('hex')
  return { exact: sha256, withLf: withLf?.update(heldBack).digest('hex') ?? sha256 }
}

/** A script as a shell or the kernel needs it: both take a byte-order mark or a carriage return for part of a command. */
export function runnableScript(path: string, bytes: Buffer): Buffer {
  const text = bytes.toString('latin1')
  const isScript = /\.(sh|bash)$/.test(path) || /^(\xEF\xBB\xBF)?#!/.test(text)
  if (!isScript || isBinary(bytes)) return bytes
  return Buffer.from(text.replace(/^\xEF\xBB\xBF/, '').replaceAll('\r\n', '\n'), 'latin1')
}
