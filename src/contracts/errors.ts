import { relative } from 'node:path'

/** Where in a user's file something stands. Lines and columns count from 1. */
export interface Place {
  file?: string
  line?: number
  column?: number
}

export interface Fault extends Place {
  message: string
}

/** A user's mistake, found before anything is spent. It is shown without a stack, and `aec` exits 2. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError'
  readonly code = 'AEC_CONFIG'
  readonly faults: Fault[]

  constructor(faults: string | Fault | Fault[]) {
    const list = typeof faults === 'string' ? [{ message: faults }] : [faults].flat()
    super([...new Set(list.map(formatFault))].join('\n'))
    this.faults = list
  }
}

/** A fault that is not the agent's. Thrown anywhere in a trial, it makes the trial invalid under this code. */
export class InvalidTrial extends Error {
  override readonly name = 'InvalidTrial'
  readonly code: InvalidCode

  constructor(code: InvalidCode, message: string) {
    super(message)
    this.code = code
  }
}

export type InvalidCode =
  | 'provider_error'
  | 'staging_failed'
  | 'no_solution'
  | 'start_failed'
  | 'harness_failed'
  | 'verifier_unhealthy'
  | 'reward_out_of_range'
  | 'replay_differs'
  | 'candidate_changed'
  | 'input_changed'
  | 'cancelled'
  | 'budget'
  | 'host_error'

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

function formatFault({ file, line, column, message }: Fault): string {
  if (!file) return message
  const near = relative(process.cwd(), file)
  const place = [near && !near.startsWith('..') ? near : file, line, column].filter((part) => part !== undefined)
  return `${place.join(':')}: ${message}`
}
