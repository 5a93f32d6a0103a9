import { execFileSync } from 'node:child_process'
import { closeSync, openSync } from 'node:fs'
import type { Server } from 'node:net'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { readProc } from './launcher/processes.ts'

/** A process with fewer free descriptors than this may have run out a moment ago. */
const SPARE = 4
const PROBE_MS = 200
/** One trial's connections get this share of the limit. Each may need a second descriptor, to be passed on. */
const TRIAL_SHARE = 1 / 8
/** A trial that holds its whole share, or this many connections, has made a shortage itself. */
const FLOOD = 256

/** How many probes have found a shortage in this process. */
let shortages = 0
let limit: number | undefined

/** How many files this process may have open. Its launchers have the same limit. */
export function openFileLimit(): number {
  limit ??= Number(/^Max open files +(\S+)/m.exec(readProc('self/limits'))?.[1] ?? askShell()) || Infinity
  return limit
}

/**
 * Notices if this process runs out of file descriptors. Errors do not show that: Node drops a connection that it cannot
 * accept without a word, and the program that made it just fails.
 */
export class ShortageWatch {
  readonly #timer = setInterval(probe, PROBE_MS).unref()
  #seen = shortages
  #connections = 0
  #mostConnections = 0

  /** Counts the connections that a trial's programs make to this server, and holds them to the trial's share. */
  count(server: Server): void {
    server.maxConnections = Math.min(server.maxConnections, shareOfTrial())
    server.on('connection', (socket) => {
      this.#mostConnections = Math.max(this.#mostConnections, ++this.#connections)
      socket.once('close', () => this.#connections--)
      probe()
    })
  }

  /** The fault, if there has been a shortage since the last call, and the trial did not cause it. */
  takeFault(): InvalidTrial | null {
    probe()
    const wasShort = shortages > this.#seen
    this.#seen = shortages
    if (!wasShort || this.#mostConnections >= Math.min(FLOOD, shareOfTrial())) return null
    const remedy = 'Lower the concurrency, or raise the limit with "ulimit -n".'
    return new InvalidTrial('host_error', `the runner ran out of file descriptors during the trial. ${remedy}`)
  }

  close(): void {
    clearInterval(this.#timer)
  }
}

function shareOfTrial(): number {
  return Math.floor(openFileLimit() * TRIAL_SHARE)
}

function probe(): void {
  const held: number[] = []
  try {
    while (held.length < SPARE) held.push(openSync('/dev/null', 'r'))
  } catch {
    shortages++
  }
  for (const descriptor of held) closeSync(descriptor)
}

/** Node has raised its own limit as far as it may, and a child inherits that. */
function askShell(): string {
  try {
    return execFileSync('/bin/sh', ['-c', 'ulimit -n'], { encoding: 'utf8' })
  } catch {
    return ''
  }
}
