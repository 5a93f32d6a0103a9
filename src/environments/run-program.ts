import { finished } from 'node:stream/promises'
import type { Log } from '../contracts/context.ts'
import type { Box, Exit, Program, SpawnOptions } from '../contracts/isolation.ts'
import { excerptOf } from '../text/excerpt.ts'
import type { InvalidTrial } from '../validity/invalid-trial.ts'
import { FairClock } from './clock/fair-clock.ts'
import { loadReader } from './clock/load.ts'

/** How long a program has between SIGTERM and the end of its box. */
const GRACE_MS = 1000
const ERROR_TAIL_BYTES = 64 * 1024

export interface ProgramEnd extends Exit {
  /** True if the signal or the time limit ended it. */
  stopped: boolean
  /** The last lines of its stderr. */
  errorTail: string
  /** The time that did not count against its limit, because the host did not keep up. */
  givenBackMs: number
}

interface RunOptions extends SpawnOptions {
  stdout: Log
  stderr: Log
  signal: AbortSignal
  /** By the fair clock. */
  timeoutMs?: number
}

/** Runs one program to its end, and closes its box. Throws `InvalidTrial` if the host never let it have its time. */
export async function runProgram(
  box: Pick<Box, 'spawn' | 'processes' | 'close'>,
  command: string[],
  { stdout, stderr, signal, timeoutMs, ...options }: RunOptions,
): Promise<ProgramEnd> {
  let timeout = null as { fault: InvalidTrial | null } | null
  const clock = new FairClock(timeoutMs ?? Infinity, (fault) => {
    timeout = { fault }
    void box.close()
  })
  const program = box.spawn(command, { ...options, last: true })
  if (timeoutMs !== undefined) clock.start(loadReader(box))
  program.stdout.on('data', (chunk: Buffer) => stdout.write(chunk))
  const errorTail = keepStderr(program, stderr)
  const drained = Promise.allSettled([finished(program.stdout), finished(program.stderr)])
  stopOnAbort(program, box, signal)
  const exit = await program.exited
    .then((exit) => ({ ...exit, stopped: timeout !== null || signal.aborted }))
    .finally(() => {
      clock.close()
      return box.close()
    })
  await drained
  if (timeout?.fault) throw timeout.fault
  return { ...exit, errorTail: errorTail(), givenBackMs: clock.givenBackMs }
}

/** Copies a program's stderr to a log. The returned function gives its last lines, to explain a failure. */
export function keepStderr({ stderr }: Program, log: Log): () => string {
  let tail: Buffer = Buffer.alloc(0)
  stderr.on('error', () => {})
  stderr.on('data', (chunk: Buffer) => {
    log.write(chunk)
    tail = Buffer.concat([tail, chunk]).subarray(-ERROR_TAIL_BYTES)
  })
  // Where the start is lost, so is the rest of its line.
  return () => excerptOf(tail.toString('utf8', tail.length === ERROR_TAIL_BYTES ? tail.indexOf('\n') + 1 : 0))
}

/** When the signal aborts, asks the program to stop, and ends its box if it has not done so in time. */
export function stopOnAbort(program: Program, box: Pick<Box, 'close'>, signal: AbortSignal): void {
  let timer: NodeJS.Timeout | undefined
  const stop = (): void => {
    program.kill('SIGTERM')
    timer = setTimeout(() => box.close(), GRACE_MS)
  }
  const forget = (): void => {
    signal.removeEventListener('abort', stop)
    clearTimeout(timer)
  }
  if (signal.aborted) stop()
  else signal.addEventListener('abort', stop, { once: true })
  program.exited.then(forget, forget)
}
