import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import process from 'node:process'
import type { Readable } from 'node:stream'
import { clearTimeout, setTimeout } from 'node:timers'
import { setTimeout as sleep } from 'node:timers/promises'
import { KEEP_JOBS } from '../contracts/built-in-agent.ts'

export const SHELL_SECONDS = 120
export const MAX_OUTPUT = 16 * 1024 * 1024
/** A job that the command left in the background may hold its pipes open. */
const DRAIN_MS = 200
/** Node fires a longer timer at once, and models often give a timeout in milliseconds. */
const LONGEST_TIMER_MS = 2 ** 31 - 1
/** A command waits until its group is tracked, or it would outlive a REPL that is killed at that moment. */
const ON_CUE = 'read -r && exec bash -c "$0" </dev/null'

export interface ShellResult {
  /** Null if it was killed. */
  code: number | null
  stdout: string
  stderr: string
}

interface ShellOptions {
  cwd?: string
  timeout?: number
  signal?: AbortSignal
  /** Told when the command's process group starts, and when it is gone. */
  track?(group: number, alive: boolean): unknown
}

/** The process groups that end with this process. */
const groups = new Set<number>()
process.on('exit', () => groups.forEach(killGroup))

/** Runs a command in a process group of its own, so that a timeout ends all of it. */
export async function runShell(
  command: string,
  { cwd, timeout = SHELL_SECONDS, signal, track }: ShellOptions,
): Promise<ShellResult> {
  signal?.throwIfAborted()
  const child = adopt(spawn('bash', ['-c', ON_CUE, command], { cwd, detached: true }), track)
  const tracked = child.pid && track?.(child.pid, true)
  Promise.resolve(tracked).then(() => child.stdin.on('error', () => {}).end('\n'))
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)]
  const closed = new Promise((resolve) => child.on('close', resolve))
  const kill = (): void => killGroup(child.pid)
  let note = ''
  const timer = setTimeout(
    () => {
      note = `\n[killed after ${timeout} s]`
      kill()
    },
    Math.min(timeout * 1000, LONGEST_TIMER_MS),
  )
  signal?.addEventListener('abort', kill)
  try {
    const [code] = await once(child, 'exit')
    await Promise.race([closed, sleep(DRAIN_MS, null, { ref: false })])
    if (process.env[KEEP_JOBS]) letGo(child, track)
    return { code, stdout: stdout(), stderr: stderr() + note }
  } finally {
    clearTimeout(timer)
    signal?.removeEventListener('abort', kill)
  }
}

/** Leaves a finished command's jobs to themselves. A server would die of its next log line if nothing read its pipes. */
function letGo({ pid, stdout, stderr }: ChildProcessWithoutNullStreams, track: ShellOptions['track']): void {
  if (!pid || !groups.delete(pid)) return
  track?.(pid, false)
  for (const pipe of [stdout, stderr].filter(({ destroyed }) => !destroyed))
    spawn('cat', { stdio: [pipe, 'ignore', 'ignore'], detached: true })
      .on('error', () => {})
      .unref()
}

export function describeShell({ code, stdout, stderr }: ShellResult): string {
  const end = code === 0 ? '' : code === null ? '[killed]' : `[exit code ${code}]`
  return [stdout.trimEnd(), stderr.trim(), end].filter(Boolean).join('\n') || '[no output]'
}

/** Has the process group of a detached child end with us, with any job that the child leaves in it. */
export function adopt<Child extends ChildProcess>(child: Child, track?: ShellOptions['track']): Child {
  const { pid } = child
  if (!pid) return child
  groups.add(pid)
  return child.on('exit', () => {
    if (signalGroup(pid, 0)) return
    groups.delete(pid)
    track?.(pid, false)
  })
}

export function killGroup(group: number | undefined): void {
  if (!group) return
  signalGroup(group, 'SIGKILL')
  groups.delete(group)
}

/** False if the group has gone. */
function signalGroup(group: number, signal: 'SIGKILL' | 0): boolean {
  try {
    return process.kill(-group, signal)
  } catch {
    return false
  }
}

function collect(stream: Readable): () => string {
  let text = ''
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    if (text.length < MAX_OUTPUT) text += chunk
  })
  return () => (text.length < MAX_OUTPUT ? text : `${text}\n[only the first 16 MiB were kept]`)
}
