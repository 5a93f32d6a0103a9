import { createReadStream } from 'node:fs'
import { ConfigError } from '../../input/errors.ts'

/** A user's text file in pieces, without its byte-order mark and with LF line ends. */
export async function* textChunks(file: string): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true })
  let line = 1
  let held = ''
  const decode = (bytes?: Buffer): string => {
    try {
      return held + decoder.decode(bytes, { stream: bytes !== undefined })
    } catch {
      const before = String(bytes).split('\uFFFD', 1)[0] ?? ''
      const advice = 'Save it as UTF-8; in Excel, that is "CSV UTF-8".'
      throw new ConfigError({ file, line: line + linesIn(before), message: `is not UTF-8 text. ${advice}` })
    }
  }
  for await (const bytes of createReadStream(file)) {
    const text = decode(bytes)
    // The next piece may start with the LF that goes with this CR.
    held = text.endsWith('\r') ? '\r' : ''
    const plain = text.slice(0, text.length - held.length).replace(/\r\n?/g, '\n')
    line += linesIn(plain)
    yield plain
  }
  yield decode().replace('\r', '\n')
}

export function linesIn(text: string): number {
  let count = 0
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++
  return count
}
