import type { JsonObject } from '../../contracts/json.ts'

export const PROTOCOL = 'aec-bench/world-actor/1'
export const MAX_REQUEST_BYTES = 1024 * 1024
export const MAX_RESPONSE_BYTES = 4 * 1024 * 1024

export interface Invocation {
  operation: 'invoke'
  request_id: string
  decision_id: string
  action_name: string
  arguments: JsonObject
}

export type Request = { operation: 'capabilities' } | { operation: 'observe' } | Invocation

export interface Failure {
  code: string
  detail: string
  /** Whether the world saw the action. */
  outcome: 'not-dispatched' | 'completed' | 'unknown'
  retryable: boolean
  request_id?: string
}

/** A result is JSON text: it is measured once, and an exact retry gets the very same bytes. */
export type Reply = { result: string } | { error: Failure }

export function failure(code: string, detail: string, outcome: Failure['outcome'] = 'not-dispatched'): Reply {
  // A stale decision, the one retryable fault, travels as a rejection and never as an error.
  return { error: { code, detail, outcome, retryable: false } }
}
