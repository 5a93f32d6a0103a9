import { lstatSync } from 'node:fs'
import { join } from 'node:path'
import { removeTreeAsync } from '../../files/remove-tree.ts'
import { Ledger } from '../budget.ts'
import type { QueueExecutor } from './executor.ts'

/** In the run's folder. It is the store if no other is named. */
export const QUEUE_FOLDER = '.queue'

export interface QueueOptions {
  queue?: string
  store?: string
  /** The project's root. */
  root: string
  /** The run's. */
  folder: string
  runId: string
  warn?(line: string): void
}

/** Takes in what a killed scheduler's workers have left in the run's folder, and connects to the queue if there is one. */
export async function openQueue(options: QueueOptions): Promise<QueueExecutor | null> {
  const { queue, folder } = options
  const own = join(folder, QUEUE_FOLDER)
  if (lstatSync(own, { throwIfNoEntry: false })?.isDirectory()) {
    const [{ takeLeftovers }, { folderStore }] = await Promise.all([import('./leftovers.ts'), import('./store.ts')])
    await takeLeftovers(folderStore(own), new Ledger(folder), folder)
    await removeTreeAsync(own)
  }
  return queue ? (await import('./executor.ts')).QueueExecutor.connect(queue, options) : null
}
