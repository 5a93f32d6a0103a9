import { spawn } from 'node:child_process'
import { availableParallelism } from 'node:os'
import type { BoxEvent, Policy, Program } from '../../contracts/isolation.ts'
import { ownPath } from '../../input/own-package.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { ConnectionReport } from '../network/proxy.ts'
import { Lag } from './lag.ts'
import { batched, type Launch, type Report, type Request } from './messages.ts'
import { openBoxes, processesOf } from './open-boxes.ts'
import { type RemoteProgram, remoteProgram } from './remote-program.ts'
import { MARKER, sweep } from './sweep.ts'

const MAX_LAUNCHERS = Math.min(4, availableParallelism())
/** So many starts in so short a time keep the launchers busy. */
const BURST = { launches: 64, ms: 500 }
/** Less memory and fewer threads make each fork cheaper, and nobody reads a launcher's stack traces. */
const SMALL_PROCESS = ['--max-semi-space-size=1', '--max-opt=1', '--v8-pool-size=1', '--stack-trace-limit=0']

/** The programs of one box. */
export interface Group {
  spawn(launch: Launch): Program
  processes(): number[] | null
  close(): Promise<void>
  /** Its box in each launcher that has run one of its programs. */
  readonly names: Map<Launcher, string>
}

/** Hears what happens to a box. */
interface Listener {
  onConnection: ConnectionReport
  onEvent?(event: BoxEvent): void
}

interface Member extends Listener {
  closed: Promise<void>
  markClosed(): void
}

interface Launcher {
  /** How the markers of all its boxes begin. */
  mark: string
  send(request: Request): void
  spawn(box: string, launch: Launch, listener: Listener): Program
  close(box: string): Promise<void>
}

const folders: string[] = []
const launchers: Launcher[] = []
const lag = new Lag<Launcher>()
let launches = 0
let burstBegan = 0
let serial = 0

/** `holder` is the group that holds the container in which its programs run. */
export function openGroup(onConnection: ConnectionReport, limits: Policy['limits'], holder?: Group): Group {
  const names = new Map<Launcher, string>()
  let closing: Promise<void> | undefined
  return {
    names,
    spawn(launch) {
      if (closing) throw new InvalidTrial('start_failed', `cannot start ${launch.command[0]}: its box has closed`)
      // A box stays with its launcher, which adds up what its programs use.
      const launcher = launchers.find((live) => (holder?.names ?? names).has(live)) ?? nextLauncher()
      const box = names.get(launcher) ?? `${launcher.mark}${++serial}.`
      names.set(launcher, box)
      const env = { ...launch.env, [MARKER]: box }
      const marked = { ...launch, env, limits: limits?.resources, holder: holder?.names.get(launcher) }
      return launcher.spawn(box, marked, { onConnection, onEvent: limits?.onEvent })
    },
    processes: () => processesOf([...names.values()].at(-1) ?? ''),
    close() {
      closing ??= Promise.all([...names].map(([launcher, box]) => launcher.close(box))).then(() => {})
      return closing
    },
  }
}

/** For how long the launchers have been slow to answer, in all. Each call starts the next measurement. */
export function launcherLagMs(): number {
  lag.ask(launchers, ({ send }) => send({ type: 'ping' }))
  return lag.totalMs
}

/** Has a folder removed once this process has ended, however it ends. */
export function removeAtEnd(folder: string): void {
  folders.push(folder)
  for (const launcher of launchers) launcher.send({ type: 'own', folder })
  if (launchers.length === 0) launchers.push(startLauncher())
}

/** Has a folder below the scratch root removed in the background, since a large one would hold up every trial. */
export function removeSoon(folder: string): void {
  launchers[0]?.send({ type: 'remove', folder })
}

/** A launcher waits while each program starts, so a run that keeps them busy gets one for each core, up to a few. */
function nextLauncher(): Launcher {
  const step = launches++ % BURST.launches
  if (step === 0) burstBegan = performance.now()
  const isBusy = step === BURST.launches - 1 && performance.now() - burstBegan < BURST.ms
  if (launchers.length < (isBusy ? MAX_LAUNCHERS : 1)) launchers.push(startLauncher())
  return launchers[launches % launchers.length] as Launcher
}

function startLauncher(): Launcher {
  const args = [...SMALL_PROCESS, ownPath('dist/src/environments/launcher/main.js'), ...folders]
  const child = spawn(process.execPath, args, {
    cwd: '/',
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    detached: true,
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  })
  const programs = new Map<number, RemoteProgram>()
  const members = new Map<string, Member>()
  const closing = new Set<string>()
  const send = batched<Request>((batch) => child.connected && child.send(batch, () => {}))
  const mark = `${process.pid}-${Math.random().toString(36).slice(2, 10)}.`
  let ready = false

  const holdOpen = (): void => {
    for (const handle of [child, child.channel]) handle?.[programs.size + closing.size > 0 ? 'ref' : 'unref']()
  }
  const release = (box: string): void => {
    closing.delete(box)
    members.get(box)?.markClosed()
    members.delete(box)
    openBoxes.delete(box)
    holdOpen()
  }
  const receive = (report: Report): void => {
    if (report.type === 'ready') ready = true
    else if (report.type === 'pong') lag.settle(launcher)
    else if (report.type === 'closed') release(report.box)
    else if ('address' in report) members.get(report.box)?.onConnection(report.type, report.address)
    else if (report.type === 'event') members.get(report.box)?.onEvent?.(report.event)
    else if (programs.get(report.id)?.receive(report)) {
      programs.delete(report.id)
      holdOpen()
    }
  }
  const replaceAfter = async (cause: string): Promise<void> => {
    const place = launchers.indexOf(launcher)
    if (place === -1) return
    lag.settle(launcher)
    // The folders need a guard at all times, but a launcher that cannot even start is not tried in a loop.
    launchers.splice(place, 1, ...(ready ? [startLauncher()] : []))
    const leaders = [...programs.values()].flatMap((program) => program.leader() ?? [])
    await sweep(mark, leaders)
    for (const program of programs.values()) program.abandon(`the process that starts agents ended (${cause})`)
    for (const box of members.keys()) release(box)
  }
  child.on('message', (batch: Report[]) => batch.forEach(receive))
  child
    .on('error', (error) => replaceAfter(error.message))
    .on('exit', (code, name) => replaceAfter(name ?? `exit code ${code}`))
  holdOpen()

  const launcher: Launcher = {
    mark,
    send,
    spawn(box, launch, listener) {
      const id = ++serial
      const remote = remoteProgram(id, launch, send)
      programs.set(id, remote)
      openBoxes.set(box, [...(openBoxes.get(box) ?? []), remote])
      if (!members.has(box)) members.set(box, newMember(listener))
      holdOpen()
      send({ type: 'spawn', id, box, launch })
      return remote.program
    },
    async close(box) {
      if (!members.has(box)) return
      closing.add(box)
      holdOpen()
      send({ type: 'close', box })
      await members.get(box)?.closed
    },
  }
  return launcher
}

function newMember(listener: Listener): Member {
  let markClosed = (): void => {}
  const closed = new Promise<void>((resolve) => {
    markClosed = resolve
  })
  return { ...listener, closed, markClosed }
}
