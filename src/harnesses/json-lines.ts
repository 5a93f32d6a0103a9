import type { Readable } from 'node:stream'
import type { JsonObject } from '../contracts/json.ts'
import { LineSplitter } from '../files/line-splitter.ts'
import { parseObject } from '../input/json.ts'

const MAX_STRAY_BRACES = 8

/** Calls back with each line of an agent's output, or with null for one past the size limit. It never rejects for the pipe. */
export async function eachLine(stream: Readable, take: (line: string | null) => void): Promise<void> {
  const lines = new LineSplitter()
  for await (const chunk of untilBroken(stream)) for (const line of lines.push(chunk)) take(line)
  for (const line of lines.end()) take(line)
}

/** The object that ends a line. Stray output with no line end lands in front of the next message, and must not cost it. */
export function trailingObject(line: string): { stray: string; value: JsonObject } | null {
  if (!line.trimEnd().endsWith('}')) return null
  let tries = 0
  for (const { index } of line.matchAll(/\{\s*"/g)) {
    const value = parseObject(line.slice(index))
    if (value) return { stray: line.slice(0, index), value }
    if (++tries === MAX_STRAY_BRACES) break
  }
  return null
}

async function* untilBroken(stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream
  } catch {
    // A pipe that breaks as its box closes has ended.
  }
}
