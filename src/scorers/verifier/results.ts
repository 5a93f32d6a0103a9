import { isUtf8 } from 'node:buffer'
import { chmodSync, lstatSync } from 'node:fs'
import { join } from 'node:path'
import type { JsonObject } from '../../contracts/json.ts'
import { readPart } from '../../files/chunks.ts'
import { isObject, isWritable, parseJson } from '../../input/json.ts'

const MAX_BYTES = 1024 * 1024
const MAX_DEPTH = 64
const MAX_METRICS = 10_000
const MAX_QUOTED = 200

export interface Results {
  metrics: Record<string, number>
  /** What is wrong with them, in words that follow "the verifier". */
  fault?: string
}

/** The metrics in a verifier's folder: each number of `reward.json`, and `reward.txt` as `reward` unless that has one. */
export function readMetrics(folder: string): Results {
  const fromJson = readFile(folder, 'reward.json', parseJson)
  if (fromJson?.fault || fromJson?.metrics.reward !== undefined) return fromJson
  const fromText = readFile(folder, 'reward.txt', parseNumber)
  if (!fromJson && !fromText) return { metrics: {}, fault: 'wrote no reward.json or reward.txt' }
  return { metrics: { ...fromJson?.metrics, ...fromText?.metrics }, ...(fromText?.fault && { fault: fromText.fault }) }
}

/** Null if there is no such file. */
function readFile(folder: string, name: string, parse: (text: string) => unknown): Results | null {
  const bytes = readStart(join(folder, name))
  if (bytes === null) return null
  const faulty = (fault: string): Results => ({ metrics: {}, fault: `wrote a ${name} ${fault}` })
  if (bytes.length > MAX_BYTES) return faulty(`of over ${MAX_BYTES} bytes`)
  const text = textOf(bytes)
  const value = parse(text)
  const named = Object.entries(isObject(value) ? value : { reward: value })
  const metrics = Object.fromEntries(named.filter((pair): pair is [string, number] => Number.isFinite(pair[1])))
  const isRewardLost = named.some(([key]) => key === 'reward' && !(key in metrics))
  if (Object.keys(metrics).length > MAX_METRICS) return faulty(`with over ${MAX_METRICS} metrics`)
  if (Object.keys(metrics).length > 0 && !isRewardLost) return { metrics }
  if (!isUtf8(bytes)) return faulty('that is not UTF-8 text')
  // Whole or not at all: a secret that is cut in two could no longer be redacted.
  const quote = text.length <= MAX_QUOTED ? `: ${JSON.stringify(text)}` : ''
  return faulty(`${parse === parseJson && value === undefined ? 'that is not JSON' : 'with no reward in it'}${quote}`)
}

/** The verifier's `details.json`, if it wrote one, or why that cannot go into a record. */
export function readDetails(folder: string): { details: JsonObject | null; fault?: string } {
  const bytes = readStart(join(folder, 'details.json'))
  if (bytes === null) return { details: null }
  if (bytes.length > MAX_BYTES) return { details: null, fault: `it has over ${MAX_BYTES} bytes` }
  const value = parseJson(textOf(bytes))
  if (value === undefined) return { details: null, fault: `it is not ${isUtf8(bytes) ? 'JSON' : 'UTF-8 text'}` }
  if (!isWritable(value, MAX_DEPTH)) {
    return { details: null, fault: `it is over ${MAX_DEPTH} levels deep, or holds a number that is too large` }
  }
  return { details: isObject(value) ? value : { details: value } }
}

function parseNumber(text: string): number | undefined {
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined
}

/** Not strict, since a verifier may quote an agent's bytes beside a good reward. */
function textOf(bytes: Buffer): string {
  return new TextDecoder().decode(bytes).trim()
}

/** Up to one byte past the limit. Null unless it is a regular file. */
function readStart(file: string): Buffer | null {
  const stats = lstatSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile()) return null
  if (!(stats.mode & 0o400)) chmodSync(file, 0o644)
  return readPart(file, 0, Math.min(stats.size, MAX_BYTES + 1))
}
