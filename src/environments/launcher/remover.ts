import { spawn } from 'node:child_process'
import { removalArguments } from '../../files/remove-tree.ts'

const GATHER_MS = 250
const MAX_AT_ONCE = 500

const waiting: string[] = []
let busy = false

/** One process removes the folders of many trials. What it leaves goes with the scratch root. */
export function removeInBackground(folder: string): void {
  waiting.push(folder)
  if (!busy) scheduleRemoval()
}

function scheduleRemoval(): void {
  busy = waiting.length > 0
  if (!busy) return
  setTimeout(() => {
    spawn('/bin/sh', removalArguments(waiting.splice(0, MAX_AT_ONCE)), { env: {}, stdio: 'ignore' })
      .on('error', () => {})
      .on('close', scheduleRemoval)
  }, GATHER_MS)
}
