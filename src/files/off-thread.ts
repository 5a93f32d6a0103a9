import { availableParallelism } from 'node:os'
import { pathToFileURL } from 'node:url'
import { SHARE_ENV } from 'node:worker_threads'
import { Tinypool } from 'tinypool'
import { ConfigError } from '../input/errors.ts'
import { ownPath } from '../input/own-package.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import type { Failure, Job, Reply } from './thread.ts'

/** More threads than cores, so that one long copy does not keep other trials waiting. */
const MAX_THREADS = Math.min(8, availableParallelism() + 1)

/** A module's functions as another thread runs them. */
type Remote<Module> = {
  [Name in keyof Module]: Module[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never
}

let pool: Tinypool | undefined
/** The quick jobs that wait for the last batch to end. */
let batch: { jobs: Job[]; replies: Promise<Reply[]> } | undefined
let lastBatch: Promise<unknown> = Promise.resolve()

/**
 * The functions of a module, given by its path below `src/`, run on a pool of threads. File work goes here, because the
 * main thread serves the gateway while agents' clocks run. Arguments and results must be plain data.
 * Calls that are `quick` cost little more than a message to a thread does, so they are sent in batches, one at a time.
 */
export function offThread<Module>(path: string, { quick = false } = {}): Remote<Module> {
  const module = pathToFileURL(ownPath('dist/src', path.replace(/\.ts$/, '.js'))).href
  const call = async (name: string, args: unknown[]): Promise<unknown> => {
    const reply = await (quick ? runInBatch : runAlone)({ module, name, args })
    if ('failure' in reply) throw errorOf(reply.failure)
    return reply.value
  }
  return new Proxy({} as Remote<Module>, {
    get:
      (_, name: string) =>
      (...args: unknown[]) =>
        call(name, args),
  })
}

async function runAlone(job: Job): Promise<Reply> {
  return (await startThreads().run([job]))[0]
}

async function runInBatch(job: Job): Promise<Reply> {
  if (!batch) {
    const jobs: Job[] = []
    const replies = lastBatch.then(() => {
      batch = undefined
      return startThreads().run(jobs)
    })
    batch = { jobs, replies }
    lastBatch = replies.catch(() => {})
  }
  const index = batch.jobs.push(job) - 1
  return (await batch.replies)[index] as Reply
}

/** Starts the first thread. The others start when all are busy. */
export function startThreads(): Tinypool {
  pool ??= new Tinypool({
    filename: ownPath('dist/src/files/thread.js'),
    minThreads: 1,
    maxThreads: MAX_THREADS,
    idleTimeout: 60_000,
    execArgv: [],
    // A thread must see a later change to PATH or TMPDIR. Tinypool passes this on, but its types do not allow for it.
    env: SHARE_ENV as never,
  })
  return pool
}

function errorOf(failure: Failure): Error {
  if ('faults' in failure) return new ConfigError(failure.faults)
  if ('invalid' in failure) return new InvalidTrial(failure.invalid, failure.message)
  return Object.assign(failure.error, failure.fields)
}
