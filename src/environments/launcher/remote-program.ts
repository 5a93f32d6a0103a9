import { Readable, Writable } from 'node:stream'
import type { Exit, Program } from '../../contracts/isolation.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { type Launch, type Output, type Report, type Request, WINDOW_BYTES } from './messages.ts'

export interface RemoteProgram {
  program: Program
  /** True for the program's last report. */
  receive(report: Extract<Report, { id: number }>): boolean
  /** Its process id, while it runs. */
  leader(): number | undefined
  hasEnded(): boolean
  /** The launcher is gone, and will report no more. */
  abandon(message: string): void
}

/** The parent's end of a program that the launcher runs. */
export function remoteProgram(id: number, launch: Launch, send: (request: Request) => void): RemoteProgram {
  let pid: number | undefined
  let ended = false
  const isDeaf = (): boolean => ended || launch.input !== undefined
  let written: (() => void) | undefined
  let settle: { resolve(exit: Exit): void; reject(error: Error): void }
  const exited = new Promise<Exit>((resolve, reject) => {
    settle = { resolve, reject }
  })
  // A caller may look at the exit long after it.
  exited.catch(() => {})

  const outputs = { stdout: remoteOutput(id, 'stdout', send), stderr: remoteOutput(id, 'stderr', send) }
  // What is written to a program that has ended is dropped: its exit tells the story, not an EPIPE.
  const stdin = new Writable({
    write(chunk: Buffer, _encoding, done) {
      if (isDeaf()) return done()
      written = done
      send({ type: 'stdin', id, chunk })
    },
    final(done) {
      if (!isDeaf()) send({ type: 'stdin', id, chunk: null })
      done()
    },
  })
  const finishWrite = (): void => {
    const done = written
    written = undefined
    done?.()
  }
  const end = (outcome: Exit | InvalidTrial): void => {
    ended = true
    pid = undefined
    finishWrite()
    if (outcome instanceof InvalidTrial) {
      settle.reject(outcome)
      for (const output of Object.values(outputs)) output.push(null)
    } else settle.resolve(outcome)
  }

  return {
    program: {
      stdin,
      stdout: outputs.stdout.stream,
      stderr: outputs.stderr.stream,
      exited,
      kill: (signal) => send({ type: 'kill', id, signal }),
    },
    receive(report) {
      if (report.type === 'output') outputs[report.output].push(report.chunk)
      else if (report.type === 'started') pid = report.pid
      else if (report.type === 'written') finishWrite()
      else end(report.type === 'exited' ? report.exit : new InvalidTrial(report.code, report.message))
      return ended && outputs.stdout.hasEnded() && outputs.stderr.hasEnded()
    },
    leader: () => pid,
    hasEnded: () => ended,
    abandon: (message) => end(new InvalidTrial('host_error', message)),
  }
}

function remoteOutput(id: number, output: Output, send: (request: Request) => void) {
  let owed = 0
  let ended = false
  const acknowledge = (): void => {
    if (owed < WINDOW_BYTES / 2) return
    send({ type: 'read', id, output, bytes: owed })
    owed = 0
  }
  const stream = new Readable({ read: acknowledge }).on('close', acknowledge)
  const push = (chunk: Uint8Array | null): void => {
    if (ended) return
    ended = !chunk
    owed += chunk?.length ?? 0
    // A reader that has walked away must not stall the program.
    if (stream.destroyed) acknowledge()
    else stream.push(chunk)
  }
  return { stream, push, hasEnded: () => ended }
}
