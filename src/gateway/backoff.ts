import { hash } from 'node:crypto'
import { EventEmitter } from 'node:events'
import type { IncomingHttpHeaders } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import type { JsonObject } from '../contracts/json.ts'
import { asObjects } from '../input/json.ts'

const FIRST_WAIT_MS = 250
const MAX_UNSTATED_WAIT_MS = 8000
/** A provider that asks for longer is out of service, as far as a run is concerned. */
const MAX_WAIT_MS = 15 * 60_000

/** When each provider, by its key, may next be called by any trial of this process. */
const resumeAt = new Map<string, number>()

/** Tells of each wait that a provider has asked of this process, so that others can join it. */
export const holds = new EventEmitter<{ hold: [key: string, waitMs: number] }>()

/** Holds back every trial on this provider after a 429. False if waiting would be of no use. */
export function backOff(provider: string, headers: IncomingHttpHeaders, error: JsonObject, streak: number): boolean {
  const wait = statedWait(headers, error) ?? Math.min(MAX_UNSTATED_WAIT_MS, FIRST_WAIT_MS * 2 ** streak)
  if (wait > MAX_WAIT_MS || [error.code, error.type].includes('insufficient_quota')) return false
  holdBack(keyOf(provider), wait)
  holds.emit('hold', keyOf(provider), wait)
  return true
}

export function holdBack(key: string, waitMs: number): void {
  resumeAt.set(key, Math.max(resumeAt.get(key) ?? 0, performance.now() + Math.min(waitMs, MAX_WAIT_MS)))
}

/** Milliseconds until the provider may be called. */
export function timeToWait(provider: string): number {
  return Math.max(0, (resumeAt.get(keyOf(provider)) ?? 0) - performance.now())
}

/** Resolves when the provider may be called, or when the signal aborts. */
export async function waitForTurn(provider: string, signal: AbortSignal): Promise<void> {
  while (timeToWait(provider) > 0 && !signal.aborted) {
    await sleep(Math.ceil(timeToWait(provider)), undefined, { signal }).catch(() => {})
  }
}

/** A base URL may hold a secret, and the key leaves this process. */
function keyOf(provider: string): string {
  return hash('sha256', provider)
}

/** Retry-After holds seconds or a date. OpenAI also gives milliseconds, and Google gives a delay in the body. */
function statedWait(headers: IncomingHttpHeaders, error: JsonObject): number | undefined {
  const after = String(headers['retry-after'])
  const delay = asObjects(error.details).find(({ retryDelay }) => retryDelay)?.retryDelay
  return [
    Number(headers['retry-after-ms']),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
    Number.parseFloat(String(delay)) * 1000,
  ].find((wait) => !Number.isNaN(wait))
}
