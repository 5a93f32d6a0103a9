// What each thread of `off-thread.ts` runs.
import type { Fault } from '../contracts/faults.ts'
import type { InvalidCode } from '../contracts/record.ts'
import { ConfigError } from '../input/errors.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'

export interface Job {
  module: string
  name: string
  args: unknown[]
}

/** An error loses its class and its own fields between threads, so those travel apart. */
export type Failure = { faults: Fault[] } | { invalid: InvalidCode; message: string } | { error: Error; fields: object }

export type Reply = { value: unknown } | { failure: Failure }

const modules = new Map<string, Record<string, (...args: unknown[]) => unknown>>()

export default async function runInOrder(jobs: Job[]): Promise<Reply[]> {
  const replies: Reply[] = []
  for (const job of jobs) replies.push(await run(job))
  return replies
}

async function run({ module, name, args }: Job): Promise<Reply> {
  if (!modules.has(module)) modules.set(module, await import(module))
  try {
    return { value: await modules.get(module)?.[name]?.(...args) }
  } catch (error) {
    if (error instanceof ConfigError) return { failure: { faults: error.faults } }
    if (error instanceof InvalidTrial) return { failure: { invalid: error.code, message: error.message } }
    return { failure: { error: error as Error, fields: { ...(error as object) } } }
  }
}
