import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { closeSync, constants, openSync, unlinkSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import type { Readable } from 'node:stream'
import { SYSTEM_PATH } from '../places.ts'
import type { Launch } from './messages.ts'

const FIFOS_AT_ONCE = 64

export interface Piped {
  child: ChildProcess
  stdout: Readable | null
  stderr: Readable | null
}

const fifos: string[] = []
let batches = 0

/**
 * Starts a program in a session of its own. Node's "pipes" are sockets, which Linux cannot open again, so that
 * `echo >/dev/stderr` and `cat /dev/stdin` would fail. There the outputs are FIFOs instead, and a given input a file.
 */
export function spawnPiped(launch: Launch, extra: ('pipe' | 'ipc')[] = []): Piped {
  const { command, cwd, env, input, spool } = launch
  const start = (...stdio: ('pipe' | number)[]): ChildProcess =>
    spawn(command[0] ?? '', command.slice(1), { cwd, env, detached: true, stdio: [...stdio, ...extra] })
  if (process.platform !== 'linux') {
    const child = start('pipe', 'pipe', 'pipe')
    if (input !== undefined) child.stdin?.end(input)
    return { child, stdout: child.stdout, stderr: child.stderr }
  }
  const theirs: number[] = []
  const ours: Socket[] = []
  try {
    for (const fifo of [takeFifo(spool), takeFifo(spool)]) {
      ours.push(new Socket({ fd: openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK), writable: false }))
      theirs.push(openSync(fifo, constants.O_WRONLY))
      unlinkSync(fifo)
    }
    if (input !== undefined) theirs.unshift(openInput(input, spool))
    const child = input === undefined ? start('pipe', ...theirs) : start(...theirs)
    return { child, stdout: ours[0] ?? null, stderr: ours[1] ?? null }
  } catch (error) {
    fifos.length = 0
    for (const socket of ours) socket.destroy()
    throw error
  } finally {
    for (const descriptor of theirs) closeSync(descriptor)
  }
}

function takeFifo(spool: string): string {
  if (fifos.length === 0) {
    const batch = `${spool}/pipe-${process.pid}-${batches++}`
    const names = Array.from({ length: FIFOS_AT_ONCE }, (_, index) => `${batch}-${index}`)
    execFileSync('mkfifo', names, { env: { PATH: SYSTEM_PATH.join(':') }, stdio: 'ignore' })
    fifos.push(...names)
  }
  return fifos.pop() ?? ''
}

function openInput(input: string, spool: string): number {
  if (input === '') return openSync('/dev/null', 'r')
  const file = `${spool}/input-${process.pid}`
  writeFileSync(file, input)
  const descriptor = openSync(file, 'r')
  unlinkSync(file)
  return descriptor
}
