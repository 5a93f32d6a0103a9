import { chmodSync, lstatSync } from 'node:fs'
import { join } from 'node:path'
import { InvalidTrial } from '../contracts/errors.ts'
import { isObject, type JsonObject } from '../contracts/json.ts'
import { readChunks } from '../evidence/chunks.ts'

const MAX_BYTES = 1024 * 1024
const MAX_DEPTH = 64
const MAX_QUOTED = 200

/** The reward in a verifier's folder, or why there is none. `reward.json` wins over `reward.txt`. */
export function readReward(folder: string): { reward: number } | { fault: string } {
  const json = readSmall(join(folder, 'reward.json'))
  const text = json ?? readSmall(join(folder, 'reward.txt'))
  if (text === null) return { fault: 'wrote no reward.json or reward.txt' }
  const reward = json === null ? parseNumber(text) : rewardIn(parseJson(text))
  const name = json === null ? 'reward.txt' : 'reward.json'
  if (typeof reward !== 'number') {
    // Whole or not at all: a secret that is cut in two could no longer be redacted.
    const quote = text.length <= MAX_QUOTED ? `: ${JSON.stringify(text)}` : ''
    return { fault: `wrote a ${name} with no reward in it${quote}` }
  }
  if (reward >= 0 && reward <= 1) return { reward }
  throw new InvalidTrial('reward_out_of_range', `the verifier gave ${reward} in ${name}; a reward lies in [0, 1]`)
}

/** Undefined if `details.json` exists but cannot go into a record. */
export function readDetails(folder: string): JsonObject | null | undefined {
  const text = readSmall(join(folder, 'details.json'))
  if (text === null) return null
  const details = parseJson(text)
  if (details === undefined || isTooDeep(details, MAX_DEPTH)) return undefined
  return isObject(details) ? details : { details }
}

/** Harbor lets a verifier name its metrics, so a lone number counts under any name. */
function rewardIn(value: unknown): unknown {
  if (!isObject(value)) return value
  const values = Object.values(value)
  return 'reward' in value || values.length !== 1 ? value.reward : values[0]
}

function parseNumber(text: string): number | undefined {
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

function isTooDeep(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levels === 0 || Object.values(value).some((item) => isTooDeep(item, levels - 1))
}

/** Null unless it is a regular file. An oversized one reads as empty. */
function readSmall(file: string): string | null {
  const stats = lstatSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile()) return null
  if (!(stats.mode & 0o400)) chmodSync(file, 0o644)
  return stats.size > MAX_BYTES ? '' : new TextDecoder().decode(Buffer.concat([...readChunks(file)])).trim()
}
