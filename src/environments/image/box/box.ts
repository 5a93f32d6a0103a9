import { constants, mkdirSync, opendirSync } from 'node:fs'
import { join } from 'node:path'
import type { Bind, Box, Connections, Policy } from '../../../contracts/isolation.ts'
import { allows, isWithin } from '../../../files/paths.ts'
import { noteIn, throughBinds } from '../../linux/box.ts'
import type { Container } from '../container/container.ts'
import { becoming, openPorts, spawnInside } from '../container/program.ts'
import { quote } from '../container/quote.ts'
import type { Pod } from '../pod/pod.ts'
import { type Caches, cacheVariables, mountCaches } from './caches.ts'
import { guestsOf } from './guests.ts'
import { AGENT_LOGS, beforeProgram, FURNISHED, IMAGES_TESTS, lending } from './prelude.ts'
import { HOST, MARKED_LOADER } from './starters.ts'

let serial = 0

interface Terms {
  caches: Caches | null
  /** True if a program that cannot start is a fault of ours. Once an agent has acted, it may have broken the image's shell. */
  mustStart: boolean
}

/** Where a program in an image sees a bind. Only Harbor's own folders lie outside `/aec`. */
export function placeInImage({ host, at = host }: Bind): string {
  return ['/aec', '/tests', '/logs', '/solution'].some((folder) => isWithin(at, folder)) ? at : `/aec${at}`
}

/** A box whose programs run in a pod's main container. What an agent leaves running outlives it. */
export async function openImageBox(pod: Pod, policy: Policy, { caches, mustStart }: Terms): Promise<Box> {
  const container = pod.main
  const { workdir, scratch } = container.plan
  const { forScorer, limits } = policy
  const user = container.userOf(policy.user)
  const [guests] = await Promise.all([guestsOf(policy), openPorts(container, policy)])
  if (!forScorer) await container.readyForWork()
  const home = join(policy.scratch, `home-${serial++}`)
  mkdirSync(home)
  const given = policy.binds.map((bind) => ({ writable: false, ...bind, at: placeInImage(bind) }))
  const binds = [...given.flatMap(intoLogs), ...(forScorer ? inherited(container) : [])]
  const more = caches ? mountCaches(caches, scratch) : {}
  const furnished = { host: home, at: FURNISHED, writable: true }
  const lent = (): Required<Bind>[] => binds.filter(({ writable }) => writable)
  const connections: Connections = { refused: [], reached: [] }
  const group = container.openGroup(noteIn(connections))
  let hasCrossed = false
  let hasHelpers = false
  pod.onEvent = (event) => {
    hasCrossed ||= event !== 'cgroup' && event !== 'host_memory'
    limits?.onEvent(event)
  }

  const close = async (): Promise<void> => {
    await group.close()
    if (hasCrossed) await container.endAll()
    else if (forScorer) await container.endScorers()
    else if (hasHelpers) await container.endStartedThrough(MARKED_LOADER)
    pod.onEvent = null
    // Our own user has to read what the image's other users wrote.
    const folders = lent().flatMap(({ host }) =>
      isWithin(host, scratch) ? `/attempt${host.slice(scratch.length)}` : [],
    )
    if (process.getuid?.() !== 0 && folders.length > 0) await container.run(`chown -hR 0:0 ${quote(...folders)}; true`)
  }
  let closing: Promise<void> | undefined
  return {
    ...connections,
    home,
    keepsProcesses: true,
    path: (host) =>
      throughBinds([...given, furnished, { host: policy.cwd, at: workdir, writable: true }], host) ??
      guests.pathOf(host),
    command: guests.command,
    canRead: guests.canRead,
    processes: () => group.processes() && pod.processes(),
    spawn(command, options = {}) {
      hasHelpers ||= options.hasHelpers === true
      if (!binds.includes(furnished) && !isEmpty(home)) binds.push(furnished)
      const env = {
        HOME: user.home,
        ...(caches && cacheVariables(container, user.home)),
        ...container.plan.env,
        ...policy.env,
        ...options.env,
      }
      const path = [...policy.path, options.env?.PATH ?? policy.env.PATH ?? container.plan.env.PATH, ...guests.path]
      const words = guests.command(command)
      const hostFiles = words.filter((word) => word.startsWith(`${HOST}/`))
      const start = ['/bin/sh', '-c', beforeProgram(binds, hostFiles, container.plan), 'sh', ...words]
      const asUser = user.uid === 0 ? [] : ['/bin/sh', '-c', lending(container, user, lent()), 'sh']
      return spawnInside(
        container,
        group,
        { ...policy, ...more, user, binds, args: [...guests.args, ...(more.args ?? [])], saysStarted: mustStart },
        [...asUser, ...becoming(container, user), ...start],
        { ...options, env: { ...env, PATH: path.join(':'), ...(options.hasHelpers && { AEC_LOADER: MARKED_LOADER }) } },
      )
    },
    close() {
      // If the container is gone, its next use says so.
      closing ??= close().catch(() => {})
      return closing
    },
  }
}

/** The container's `/logs` stays, with what the agent left there, and a scorer's own folders go into it. */
function intoLogs(bind: Required<Bind>): Required<Bind>[] {
  if (bind.at !== '/logs') return [bind]
  return ['agent', 'verifier'].map((name) => ({ ...bind, host: join(bind.host, name), at: `/logs/${name}` }))
}

/** What a scorer's own folders would hide: the image's tests, and the agent's logs. */
function inherited(container: Container): Required<Bind>[] {
  const logs = join(container.folder, 'state', 'agent-logs')
  return [
    ...(container.imageHas('/tests') ? [{ host: join(container.plan.image.root, 'tests'), at: IMAGES_TESTS }] : []),
    ...(isEmpty(logs) ? [] : [{ host: logs, at: AGENT_LOGS }]),
  ].map((bind) => ({ ...bind, writable: false }))
}

/** It reads one name at most. A folder that an agent has closed may hold anything. */
function isEmpty(folder: string): boolean {
  if (!allows(folder, constants.R_OK)) return false
  const names = opendirSync(folder, { bufferSize: 1 })
  const first = names.readSync()
  names.closeSync()
  return first === null
}
