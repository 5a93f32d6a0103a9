import type { Fault } from '../contracts/faults.ts'
import { messageOf } from './errors.ts'

const MAX_SEARCHED_LENGTH = 16 * 1024 * 1024

/** Where a text stops being JSON, and why, from what `JSON.parse` threw for it. */
export function jsonFault(text: string, error: unknown): Omit<Fault, 'file'> {
  const message = messageOf(error).replace(/( in JSON)? at position \d+.*|, (\.\.\.)?".*is not valid JSON$/s, '')
  const offset = offsetIn(error, text.length) ?? searchOffset(text)
  if (offset === undefined) return { message }
  const lines = text.slice(0, offset).split('\n')
  return { line: lines.length, column: (lines.at(-1) as string).length + 1, message }
}

function offsetIn(error: unknown, length: number): number | undefined {
  const [found, position] = /^Unexpected end of JSON|at position (\d+)(?: \(line .*\))?$/.exec(messageOf(error)) ?? []
  return found ? Number(position ?? length) : undefined
}

/** Node gives no position for an unexpected token. That token ends the shortest start of the text which has the same fault. */
function searchOffset(text: string): number | undefined {
  if (text.length > MAX_SEARCHED_LENGTH) return undefined
  let [sound, faulty] = [0, text.length]
  while (faulty - sound > 1) {
    const middle = (sound + faulty) >> 1
    try {
      JSON.parse(text.slice(0, middle))
      sound = middle
    } catch (error) {
      if (offsetIn(error, middle) === undefined) faulty = middle
      else sound = middle
    }
  }
  return sound
}
