import { EventEmitter } from 'node:events'
import type { Place } from '../contracts/faults.ts'
import { ConfigError } from '../input/errors.ts'
import {
  type CaseResult,
  CHANNEL_VARIABLE,
  connect,
  type HostCalls,
  type OrFaults,
  type WorkerCalls,
} from './protocol.ts'

interface WorkerLink {
  host: HostCalls
  /** Resolves when the trial has settled. */
  resultOf(id: string): Promise<CaseResult>
}

/** One for the thread, even if a bundler or a link gives it two copies of this module. */
const LINK: unique symbol = Symbol.for('vitest-aec.link')

export function workerLink(): WorkerLink {
  const holder = globalThis as { [LINK]?: WorkerLink }
  holder[LINK] ??= open()
  return holder[LINK]
}

/** The value, or an error that Vitest shows with the line at fault. */
export function unwrap<Value>(answer: OrFaults<Value>): Value {
  if ('value' in answer) return answer.value
  const { name, message } = new ConfigError(answer.faults)
  throw errorAt(answer.faults.find(({ line }) => line) ?? {}, message, name)
}

/** A stack that points into a suite gives a code frame and a GitHub annotation. */
export function errorAt({ file, line, column = 1 }: Place, message: string, name = 'Error'): Error {
  const stack = `${name}: ${message}${file && line ? `\n    at ${file}:${line}:${column}` : ''}`
  return Object.assign(new Error(message), { name, stack })
}

function open(): WorkerLink {
  const channel = process.env[CHANNEL_VARIABLE]
  if (!channel) throw new Error('Trials run only in files named *.aec.ts, under "vitest --project aec".')
  const results = new Map<string, CaseResult>()
  const arrivals = new EventEmitter()
  const settle = (result: CaseResult): void => {
    results.set(result.id, result)
    arrivals.emit(result.id, result)
  }
  return {
    host: connect<HostCalls, WorkerCalls>(channel, { settle }).remote,
    resultOf: async (id) => results.get(id) ?? new Promise((resolve) => arrivals.once(id, resolve)),
  }
}
