// Runs in the launcher.
import { once } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import type { Server } from 'node:net'
import { constants } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Exit } from '../../../contracts/isolation.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import type { Inside, Launch, Sandbox } from '../../launcher/messages.ts'
import { readProc } from '../../launcher/processes.ts'
import type { Running } from '../../launcher/start.ts'
import { type Piped, spawnPiped } from '../../launcher/stdio.ts'
import { signal } from '../../launcher/sweep.ts'
import { firstLine, withoutLoaderVariables } from '../../linux/start.ts'
import { SandboxStatus } from '../../linux/status.ts'
import { trafficOf } from '../../linux/traffic.ts'
import type { ConnectionReport } from '../../network/proxy.ts'
import { ContainerPorts } from './ports.ts'

/** What the launcher keeps for an open container. */
interface Held {
  ports: ContainerPorts
  /** The host's id of its process 1, once a program has told it. */
  init?: number
}

const containers = new Map<string, Held>()

/** Starts a container's holder, a program in it, or the one that opens its ports. */
export function startForContainer(
  box: string,
  launch: Launch,
  part: NonNullable<Launch['container']>,
  report: ConnectionReport,
): Running {
  if (part.role === 'holder') return startHolder(box, launch)
  const held = containers.get(launch.holder ?? '')
  if (!held) throw lost()
  return part.role === 'listener' ? startListener(launch, part.ports, held) : startInside(launch, part, held, report)
}

/** It is never killed, since it has files to remove. It ends when its input does. */
function startHolder(box: string, launch: Launch): Running {
  const piped = spawnPiped(launch)
  const held: Held = { ports: new ContainerPorts() }
  containers.set(box, held)
  const forget = (): void => {
    containers.delete(box)
    held.ports.close()
  }
  return {
    ...piped,
    exited: exitOf(piped).finally(forget),
    kill() {
      forget()
      piped.child.stdin?.end()
    },
    proc: () => (containers.has(box) && held.init ? `/proc/${held.init}/root/proc` : null),
    endPrograms: () => piped.child.stdin?.write('kill -9 -1 2>/dev/null\n'),
  }
}

function startListener(launch: Launch, ports: Sandbox['ports'], held: Held): Running {
  const piped = spawnPiped(launch, ['ipc'])
  piped.child.on('message', (index: number, server?: Server) => {
    const port = ports[index]
    if (server && port) held.ports.add(server, port)
  })
  return { ...piped, exited: exitOf(piped), kill: (name) => piped.child.kill(name), proc: () => null }
}

function startInside(launch: Launch, inside: Inside, held: Held, report: ConnectionReport): Running {
  const { enter, args, init, watch } = inside
  held.init = init
  const { env, loader } = withoutLoaderVariables(launch.env)
  const command = [...enter, '--pidns', '5', '--info-fd', '3', ...args, ...loader, '--', ...launch.command]
  const readCounters = (): string => (watch ? readProc(`${init}/net/snmp`) : '')
  const before = readCounters()
  const namespace = openSync(inside.processNamespace, 'r')
  const status = new SandboxStatus(launch.spool)
  let piped: Piped
  try {
    piped = spawnPiped({ ...launch, command, env }, [status.descriptor, status.descriptor, namespace])
  } catch (error) {
    status.close()
    throw error
  } finally {
    closeSync(namespace)
  }
  const turn = held.ports.takeTurn(inside, report)
  const complaint = firstLine(piped.stderr)
  const sent = new Set<NodeJS.Signals>()
  let over = false

  const judge = async ({ code, signal: name }: Exit): Promise<Exit> => {
    if (name) throw new InvalidTrial('host_error', `the sandbox was ended from outside by ${name}`)
    const shortage = turn.proxy.files.takeFault()
    if (shortage) throw shortage
    const by = [...sent].find((candidate) => code === 128 + constants.signals[candidate])
    if (by) return { code: null, signal: by }
    if (!readProc(`${init}/net/snmp`)) throw lost()
    // A scorer that cannot start has failed like any other, since the agent may have broken its tools.
    if (watch) return { code, signal: null, traffic: trafficOf(readCounters(), turn.proxy.seen, before) }
    if (inside.saysStarted ? status.started : status.init) return { code, signal: null }
    throw new Error((await complaint) || `bubblewrap exited with code ${code}`)
  }
  const exited = exitOf(piped)
    .finally(() => {
      over = true
      turn.end()
      // One that was told to stop does not go on in its children. Otherwise they stay, as a server would.
      if (sent.has('SIGTERM') && status.init) signal(-status.init, 'SIGKILL')
    })
    .then(judge)
    .finally(() => status.close())
  const kill = async (name: NodeJS.Signals): Promise<void> => {
    while (!over && !status.init) await sleep(5)
    if (over || !status.init) return
    sent.add(name)
    signal(status.init, name)
  }
  return { ...piped, exited, kill, proc: () => null, leavesProcesses: true }
}

async function exitOf({ child }: Piped): Promise<Exit> {
  const [code, name] = await once(child, 'exit')
  return { code, signal: name }
}

function lost(): InvalidTrial {
  return new InvalidTrial('host_error', 'its container was ended from outside')
}
