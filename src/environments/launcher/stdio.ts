import { type ChildProcess, spawn } from 'node:child_process'
import { closeSync, openSync, unlinkSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import type { Readable } from 'node:stream'
import { openFifo } from './fifo.ts'
import type { Launch } from './messages.ts'

export interface Piped {
  child: ChildProcess
  stdout: Readable | null
  stderr: Readable | null
}

/**
 * Starts a program in a session of its own. Node's "pipes" are sockets, which Linux cannot open again, so that
 * `echo >/dev/stderr` and `cat /dev/stdin` would fail. There the outputs are FIFOs instead, and a given input a file.
 */
export function spawnPiped(launch: Launch, extra: (number | 'ipc')[] = []): Piped {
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
    while (ours.length < 2) {
      const { reader, writer } = openFifo(spool)
      ours.push(new Socket({ fd: reader, writable: false }))
      theirs.push(writer)
    }
    if (input !== undefined) theirs.unshift(openInput(input, spool))
    const child = input === undefined ? start('pipe', ...theirs) : start(...theirs)
    return { child, stdout: ours[0] ?? null, stderr: ours[1] ?? null }
  } catch (error) {
    for (const socket of ours) socket.destroy()
    throw error
  } finally {
    for (const descriptor of theirs) closeSync(descriptor)
  }
}

function openInput(input: string, spool: string): number {
  if (input === '') return openSync('/dev/null', 'r')
  const file = `${spool}/input-${process.pid}`
  writeFileSync(file, input)
  const descriptor = openSync(file, 'r')
  unlinkSync(file)
  return descriptor
}
