import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads'
import { ownPath } from '../contracts/own-package.ts'
import { removeTree } from './remove-tree.ts'

const ROLE = 'aec-remover'
const DELAY_MS = 200

const waiting: string[] = []
let remover: Worker | undefined

/**
 * Removes a folder below the scratch root in a thread of its own, since each removal waits for the disk and a large one
 * would hold up every trial. What is left when the process ends goes with the scratch root.
 */
export function removeSoon(folder: string): void {
  if (waiting.push(folder) > 1) return
  setTimeout(() => {
    remover ??= new Worker(ownPath('dist/src/isolation/remove-soon.js'), { workerData: ROLE, execArgv: [] })
    remover.unref()
    remover.postMessage(waiting.splice(0))
  }, DELAY_MS).unref()
}

if (!isMainThread && workerData === ROLE) {
  parentPort?.on('message', (folders: string[]) => {
    for (const folder of folders) {
      try {
        removeTree(folder)
      } catch {
        // It is tried again with the scratch root.
      }
    }
  })
}
