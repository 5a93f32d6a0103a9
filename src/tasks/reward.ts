import { isUtf8 } from 'node:buffer'
import { chmodSync, lstatSync } from 'node:fs'
import { join } from 'node:path'
import type { JsonObject } from '../contracts/json.ts'
import { readPart } from '../files/chunks.ts'
import { isObject, isWritable, parseJson } from '../input/json.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'

const MAX_BYTES = 1024 * 1024
const MAX_DEPTH = 64
const MAX_QUOTED = 200

/** The reward in a verifier's folder, or why there is none. `reward.json` wins over `reward.txt`. */
export function readReward(folder: string): { reward: number } | { fault: string } {
  const json = readStart(join(folder, 'reward.json'))
  const bytes = json ?? readStart(join(folder, 'reward.txt'))
  if (bytes === null) return { fault: 'wrote no reward.json or reward.txt' }
  const name = json ? 'reward.json' : 'reward.txt'
  if (bytes.length > MAX_BYTES) return { fault: `wrote a ${name} of over ${MAX_BYTES} bytes` }
  const text = textOf(bytes)
  const value = json ? parseJson(text) : parseNumber(text)
  const reward = rewardIn(value)
  if (typeof reward !== 'number') {
    if (!isUtf8(bytes)) return { fault: `wrote a ${name} that is not UTF-8 text` }
    // Whole or not at all: a secret that is cut in two could no longer be redacted.
    const quote = text.length <= MAX_QUOTED ? `: ${JSON.stringify(text)}` : ''
    return {
      fault: `wrote a ${name} ${json && value === undefined ? 'that is not JSON' : 'with no reward in it'}${quote}`,
    }
  }
  if (reward >= 0 && reward <= 1) return { reward }
  throw new InvalidTrial('reward_out_of_range', `the verifier gave ${reward} in ${name}; a reward lies in [0, 1]`)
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

/** Harbor lets a verifier name its metrics, so a lone number counts under any name. */
function rewardIn(value: unknown): unknown {
  if (!isObject(value)) return value
  const values = Object.values(value)
  return 'reward' in value || values.length !== 1 ? value.reward : values[0]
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
