import { spawn } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { existsSync } from 'node:fs'
import { SYSTEM_PATH } from '../../files/system-path.ts'
import { readStat } from '../clock/proc.ts'
import { readProc } from '../launcher/processes.ts'

const WINDOW_MS = 500
/** The kernel counts only hundredths of a second. */
const TOLERANCE = 1.25
const PIN = 'tool=$1 cores=$2; shift 2; for pid; do "$tool" -a -c -p "$cores" "$pid"; done'

let taskset: string | null | undefined
let cores: number[] | undefined
/** Other runs on this host should not all begin with the same core. */
let turn = randomInt(1024)

export function canPin(): boolean {
  if (taskset === undefined) taskset = SYSTEM_PATH.map((folder) => `${folder}/taskset`).find(existsSync) ?? null
  return taskset !== null
}

/**
 * Pins a box to as many cores as it may use, once it is seen to use more. Pinned from the start, two boxes would wait
 * for the same core while another stood idle.
 */
export class CpuLimit {
  readonly #count: number
  #since = performance.now()
  #usedMs = 0
  #chosen: string | undefined

  constructor(cpus: number) {
    this.#count = Math.ceil(cpus)
  }

  look(pids: number[]): void {
    const elapsed = performance.now() - this.#since
    if (elapsed < WINDOW_MS) return
    const usedMs = pids.reduce((sum, pid) => sum + (readStat(pid)?.processorMs ?? 0), 0)
    if (usedMs - this.#usedMs > elapsed * this.#count * TOLERANCE && canPin()) this.#pin(pids)
    this.#since = performance.now()
    this.#usedMs = usedMs
  }

  #pin(pids: number[]): void {
    cores ??= allowedCores()
    const all = cores
    this.#chosen ??= Array.from({ length: this.#count }, () => all[turn++ % all.length]).join()
    const args = ['-c', PIN, 'pin', taskset ?? '', this.#chosen, ...pids.map(String)]
    spawn('/bin/sh', args, { env: {}, stdio: 'ignore' }).on('error', () => {})
  }
}

function allowedCores(): number[] {
  const ranges = /^Cpus_allowed_list:\s*(.*)/m.exec(readProc('self/status'))?.[1] ?? '0'
  return ranges.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number)
    return Array.from({ length: last - first + 1 }, (_, index) => first + index)
  })
}
