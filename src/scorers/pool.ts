import { availableParallelism } from 'node:os'
import { SHARE_ENV } from 'node:worker_threads'
import pLimit from 'p-limit'
import { Tinypool } from 'tinypool'
import { FairClock } from '../environments/clock/fair-clock.ts'
import { messageOf } from '../input/errors.ts'
import { ownPath } from '../input/own-package.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import type * as Thread from './thread.ts'

const DEFAULT_SECONDS = 60
const MAX_THREADS = Math.min(8, availableParallelism())
const MAX_HEAP_MIB = 2048

type Jobs = typeof Thread

/** In words that follow "the scorer". */
export class ScorerFailure extends Error {}

/** A job's time starts only when a thread is free for it. */
const freeThread = pLimit(MAX_THREADS)
let pool: Tinypool | undefined

/** Runs a job on a thread that is ended if it hangs. Throws `ScorerFailure` for that, and for a crash. */
export function onScorerThread<Name extends keyof Jobs>(
  name: Name,
  input: Parameters<Jobs[Name]>[0],
  signal: AbortSignal,
  seconds: number = DEFAULT_SECONDS,
): Promise<Awaited<ReturnType<Jobs[Name]>>> {
  return freeThread(async () => {
    const stopper = new AbortController()
    const stop = (): void => stopper.abort()
    const clock = new FairClock(seconds * 1000, stop)
    clock.start(() => null)
    signal.addEventListener('abort', stop)
    try {
      signal.throwIfAborted()
      return await threads().run(input, { name, signal: stopper.signal })
    } catch (error) {
      if (signal.aborted) throw new InvalidTrial('cancelled', 'the run was cancelled during scoring')
      throw new ScorerFailure(stopper.signal.aborted ? `ran past ${seconds} s` : `crashed: ${messageOf(error)}`)
    } finally {
      clock.close()
      signal.removeEventListener('abort', stop)
    }
  })
}

function threads(): Tinypool {
  pool ??= new Tinypool({
    filename: ownPath('dist/src/scorers/thread.js'),
    minThreads: 1,
    maxThreads: MAX_THREADS,
    idleTimeout: 60_000,
    execArgv: [],
    env: SHARE_ENV as never,
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MIB },
  })
  return pool
}
