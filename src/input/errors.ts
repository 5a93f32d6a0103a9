import { relative } from 'node:path'
import type { Fault } from '../contracts/faults.ts'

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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

function formatFault({ file, line, column, message }: Fault): string {
  if (!file) return message
  const near = relative(process.cwd(), file)
  const place = [near && !near.startsWith('..') ? near : file, line, column].filter((part) => part !== undefined)
  return `${place.join(':')}: ${message}`
}
