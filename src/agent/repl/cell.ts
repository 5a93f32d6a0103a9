import { AsyncLocalStorage } from 'node:async_hooks'
import { join } from 'node:path'
import process from 'node:process'
import { constants, runInThisContext } from 'node:vm'

export interface Cell {
  callId: string | null
  /** Its commands and calls that are under way. */
  waits: Set<Promise<unknown>>
}

/** It follows promises and timers, so a background task still knows the call that began it. */
export const currentCell: AsyncLocalStorage<Cell> = new AsyncLocalStorage()

/** Runs a script in the global scope, as if it were a file in the working directory. The timeout covers it up to its first await. */
export function evaluate(script: string, name: string, seconds?: number): unknown {
  return runInThisContext(script, {
    filename: join(process.cwd(), name),
    timeout: seconds && Math.ceil(seconds * 1000),
    displayErrors: false,
    importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
  })
}

/** Marks work that ends by itself, so that the cell which waits for it is not given up. */
export function awaited<Result>(work: Promise<Result>): Promise<Result> {
  const waits = currentCell.getStore()?.waits
  waits?.add(work)
  return work.finally(() => waits?.delete(work))
}
