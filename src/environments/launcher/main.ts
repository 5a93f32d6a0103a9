// The launcher: a small process that starts every program, and ends them all when its parent is gone.

import { execFileSync } from 'node:child_process'
import { unmountOverlays } from '../../files/overlay.ts'
import { removeTree } from '../../files/remove-tree.ts'
import { startForContainer } from '../image/container/start.ts'
import { asImageRoot } from '../image/id-map.ts'
import { BoxWatch } from '../limits/box-watch.ts'
import { atUsualPriority } from '../limits/priority.ts'
import { startSandboxed } from '../linux/start.ts'
import type { ConnectionReport } from '../network/proxy.ts'
import { type Job, startJob } from './job.ts'
import { batched, type Launch, type Report, type Request } from './messages.ts'
import { closeInherited } from './processes.ts'
import { removeInBackground } from './remover.ts'
import { type Running, startPlain } from './start.ts'
import { sweep } from './sweep.ts'

/** The time that killed processes get to give back what they held. */
const DYING_MS = 500

interface Box {
  since: number
  jobs: Job[]
  watch?: BoxWatch
  closing?: Promise<void>
}

const folders = new Set(process.argv.slice(2))
const jobs = new Map<number, Job>()
const boxes = new Map<string, Box>()
const report = batched<Report>((batch) => process.connected && process.send?.(batch, () => {}))
let leaving = false

process.title = 'aec-launcher'
// As in a container, so that the modes that a verifier sees do not depend on the host.
process.umask(0o022)
closeInherited()
process.on('message', (batch: Request[]) => batch.forEach(serve))
for (const event of ['disconnect', 'SIGTERM', 'SIGINT', 'SIGHUP']) process.on(event, leave)
if (process.connected) report({ type: 'ready' })
else void leave()

function serve(request: Request): void {
  if (request.type === 'own') folders.add(request.folder)
  else if (leaving) return
  else if (request.type === 'ping') report({ type: 'pong' })
  else if (request.type === 'remove') removeInBackground(request.folder)
  else if (request.type === 'close') void closeAndTell(request.box)
  else if (request.type !== 'spawn') jobs.get(request.id)?.serve(request)
  else spawn(request.id, request.box, request.launch)
}

function spawn(id: number, name: string, launch: Launch): void {
  const watched = launch.holder ?? name
  const tell = (message: Report): void => {
    // Exits that our own leaving causes are not the programs' results.
    if (leaving) return
    if (message.type === 'exited') boxes.get(watched)?.watch?.noteExit(message.exit.code === 0)
    report(message)
  }
  // The watch comes first, so that it misses nothing that the program does as it starts.
  const watch = boxes.has(name) ? undefined : watchOver(name, launch)
  const job = atUsualPriority(() => startJob(id, launch, () => start(name, launch), tell))
  if (!job) {
    watch?.end()
    return
  }
  jobs.set(id, job)
  if (!boxes.has(name)) boxes.set(name, { since: performance.now(), jobs: [], watch })
  boxes.get(name)?.jobs.push(job)
  boxes.get(watched)?.watch?.programs.push(job.running)
  if (launch.last)
    job.running.exited.then(
      () => closeAndTell(name),
      () => {},
    )
}

function start(box: string, launch: Launch): Running {
  const note: ConnectionReport = (type, address) => report({ type, box, address })
  if (launch.container) return startForContainer(box, launch, launch.container, note)
  return launch.sandbox ? startSandboxed(launch, launch.sandbox, note) : startPlain(launch)
}

/** A box that crosses a limit is ended at once. The parent hears why before it hears of any exit. */
function watchOver(name: string, launch: Launch): BoxWatch | undefined {
  if (!launch.limits || process.platform !== 'linux') return undefined
  return new BoxWatch(name, launch.limits, (event) => {
    report({ type: 'event', box: name, event })
    if (event === 'cgroup' || event === 'host_memory') return
    const box = boxes.get(name)
    const holder = box?.jobs[0]?.running
    if (!box || !holder?.endPrograms) return void closeAndTell(name)
    // A container stays, since its files are yet to be scored.
    holder.endPrograms()
    setTimeout(watchAgain, DYING_MS, name, box, launch)
  })
}

function watchAgain(name: string, box: Box, launch: Launch): void {
  if (box.closing) return
  const programs = box.watch?.programs ?? []
  box.watch?.end()
  box.watch = watchOver(name, launch)
  box.watch?.programs.push(...programs)
}

async function closeAndTell(box: string): Promise<void> {
  await close(box)
  report({ type: 'closed', box })
}

async function close(name: string): Promise<void> {
  const box = boxes.get(name)
  if (!box) return
  box.closing ??= end(name, box)
  await box.closing
}

async function end(name: string, box: Box): Promise<void> {
  const leaders = box.jobs.flatMap(({ running }) => running.leader?.() ?? [])
  const [first] = box.jobs
  if (first?.running.leader) await sweep(name, leaders, { pid: first.running.child.pid ?? 0, time: box.since })
  await Promise.all(box.jobs.map((job) => job.finish()))
  box.watch?.end()
  for (const { id } of box.jobs) jobs.delete(id)
  boxes.delete(name)
}

async function leave(): Promise<void> {
  if (leaving) return
  leaving = true
  await Promise.allSettled([...boxes.keys()].map(close))
  // A parent that is still there keeps its folders, and starts another launcher.
  if (!process.connected) {
    unmountOverlays([...folders])
    removeFolders()
  }
  process.exit(0)
}

function removeFolders(): void {
  try {
    removeTree(...folders)
  } catch {
    // Some files belong to an image's users.
    const [shell = '', ...args] = asImageRoot(['rm', '-rf', '--', ...folders])
    execFileSync(shell, args, { stdio: 'ignore' })
  }
}
