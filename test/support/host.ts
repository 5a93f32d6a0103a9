import { execFileSync, spawn } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { onTestFinished } from 'vitest'
import { signal } from '../../src/environments/launcher/sweep.ts'

export const LOOP = 'while :; do :; done'

/** Shell that uses this much processor time, however long that takes. Linux only. */
export function work(milliseconds: number): string {
  return `while read -r ns _ </proc/self/schedstat && ((ns < ${milliseconds}000000)); do :; done`
}

/** Busy loops that are no part of any run, each in a session of its own. They end by themselves if the test is killed. */
export function startStrangers(count: number, seconds: number): () => void {
  const loops = Array.from({ length: count }, () =>
    spawn('bash', ['-c', `while ((SECONDS < ${seconds})); do :; done`], { detached: true, stdio: 'ignore' }),
  )
  const end = () => {
    for (const loop of loops) loop.kill('SIGKILL')
  }
  onTestFinished(end)
  return end
}

/** Stops a process, alone or with all that it started, and lets it go on after `wait`. */
export async function pause(pid: number, whom: 'alone' | 'tree', wait: number | (() => Promise<unknown>)) {
  signal(pid, 'SIGSTOP')
  const stopped = whom === 'tree' ? descendantsOf(pid) : []
  for (const other of stopped) signal(other, 'SIGSTOP')
  try {
    await (typeof wait === 'number' ? sleep(wait) : wait())
  } finally {
    for (const other of [...stopped, pid]) signal(other, 'SIGCONT')
  }
}

export function descendantsOf(root: number): number[] {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((row) => row.trim().split(/\s+/).map(Number))
  const below = (pid) => rows.filter(([, parent]) => parent === pid).flatMap(([child]) => [child, ...below(child)])
  return below(root)
}
