import type { Readable } from 'node:stream'
import type { Context, Log } from '../contracts/context.ts'
import type { Session } from '../contracts/harness.ts'
import type { Box } from '../contracts/isolation.ts'
import type { Agent } from '../contracts/plan.ts'

const TAIL_BYTES = 2000

/** The arguments of `Harness.act`, as one value. */
export interface Run {
  agent: Agent
  session: Session
  box: Box
  context: Context
}

/** A folder below `logs/`, with one of its own for each session after the first. */
export function logsOf(folder: string, { number }: Session): string {
  return number === 1 ? folder : `${folder}/session-${number}`
}

/** Copies an agent's stderr to a log. The returned function gives its last lines, to explain a failure. */
export function keepStderr(stderr: Readable, log: Log): () => string {
  let tail: Buffer = Buffer.alloc(0)
  let cut = false
  stderr.on('error', () => {})
  stderr.on('data', (chunk: Buffer) => {
    log.write(chunk)
    cut ||= tail.length + chunk.length > TAIL_BYTES
    tail = Buffer.concat([tail, chunk.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES)
  })
  // The cut may fall inside a secret, whose remainder redaction would not recognise.
  return () => (cut ? String(tail).replace(/^\S*/, '') : String(tail)).trim()
}
