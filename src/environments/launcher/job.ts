import type { Readable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { messageOf } from '../../input/errors.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { type Launch, type Output, type Report, type Request, WINDOW_BYTES } from './messages.ts'
import type { Running } from './start.ts'

/** How long a process that we could not end may hold a pipe open. */
const PIPE_GRACE_MS = 200
/** So that a flood of output that nobody wants does not keep the launcher busy. */
const DROP_PAUSE_MS = 5

export interface Job {
  id: number
  running: Running
  serve(request: Extract<Request, { type: 'stdin' | 'read' | 'kill' }>): void
  /** Ends the program, and resolves when its exit and all its output have been reported. */
  finish(): Promise<void>
}

/** Starts a program and carries its pipes to the parent. */
export function startJob(
  id: number,
  launch: Launch,
  start: () => Running,
  report: (message: Report) => void,
): Job | undefined {
  const fail = (error: unknown): void => {
    if (error instanceof InvalidTrial) report({ type: 'failed', id, code: error.code, message: error.message })
    else report({ type: 'failed', id, code: 'start_failed', message: explain(launch, error) })
  }
  let running: Running
  try {
    running = start()
  } catch (error) {
    fail(error)
    return undefined
  }
  const settled = running.exited.then((exit) => report({ type: 'exited', id, exit }), fail)
  const { child, stdout, stderr } = running
  const { pid, stdin } = child
  if (!pid || !stdout || !stderr) {
    for (const pipe of [stdout, stderr]) pipe?.destroy()
    return undefined
  }
  report({ type: 'started', id, pid })
  stdin?.on('error', () => {})
  const forward = (output: Output) => (chunk: Buffer | null) => report({ type: 'output', id, output, chunk })
  const pipes = { stdout: carry(stdout, forward('stdout')), stderr: carry(stderr, forward('stderr')) }
  return {
    id,
    running,
    serve(request) {
      if (request.type === 'kill') running.kill(request.signal)
      else if (request.type === 'read') pipes[request.output].allow(request.bytes)
      else if (request.chunk) stdin?.write(request.chunk, () => report({ type: 'written', id }))
      else stdin?.end()
    },
    async finish() {
      running.kill('SIGKILL')
      await settled
      await Promise.all(Object.values(pipes).map((pipe) => (running.leavesProcesses ? pipe.letGo() : pipe.drain())))
    },
  }
}

function carry(pipe: Readable, forward: (chunk: Buffer | null) => void) {
  let credit = WINDOW_BYTES
  pipe.on('error', () => {})
  const pass = (chunk: Buffer): void => {
    forward(chunk)
    credit -= chunk.length
    if (credit <= 0) pipe.pause()
  }
  pipe.on('data', pass)
  let markClosed = (): void => {}
  const closed = new Promise<void>((resolve) => {
    markClosed = resolve
    pipe.on('close', resolve)
  }).then(() => forward(null))
  const allow = (bytes: number): void => {
    credit += bytes
    if (credit > 0) pipe.resume()
  }
  const drain = async (): Promise<void> => {
    if (pipe.closed) return closed
    // What dead writers left in the pipe is little, so it need not wait for the reader.
    allow(16 * WINDOW_BYTES)
    // A busy launcher reaches its timers late, so the pipe gets one more turn to be read.
    const timer = setTimeout(() => setImmediate(() => pipe.destroy()), PIPE_GRACE_MS)
    await closed
    clearTimeout(timer)
  }
  /** Reports what is in the pipe, and drops the rest as it comes. With no reader, a server would die of its next log line. */
  const letGo = async (): Promise<void> => {
    allow(16 * WINDOW_BYTES)
    // Between these two, the event loop reads the pipe.
    await nextTurn()
    await nextTurn()
    pipe.off('data', pass).on('data', () => setTimeout(() => pipe.resume(), DROP_PAUSE_MS) && pipe.pause())
    pipe.resume()
    markClosed()
    await closed
  }
  return { allow, drain, letGo }
}

function explain({ command }: Launch, error: unknown): string {
  const causes: Record<string, string> = {
    ENOENT: 'it or its interpreter was not found',
    EACCES: 'it is not an executable file',
    E2BIG: 'its arguments or environment are too long',
  }
  return `cannot start ${command[0]}: ${causes[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error)}`
}
