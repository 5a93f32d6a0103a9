import { chmodSync, constants, lstatSync, mkdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Bind, Box, Connections, Policy } from '../../contracts/isolation.ts'
import { allows, isWithin, list, look } from '../../files/paths.ts'
import { removeTree } from '../../files/remove-tree.ts'
import { behindShim } from '../installation/shim.ts'
import { openGroup } from '../launcher/client.ts'
import type { Sandbox } from '../launcher/messages.ts'
import { certificatesFor } from '../network/certificates.ts'
import { bare, FIRST_FREE_PORT, loopbackPorts, proxyVariables } from '../network/hosts.ts'
import type { ConnectionReport } from '../network/proxy.ts'
import { leadsOut, type Routes, routesOf } from '../network/routes.ts'
import { SCORER_FOLDER } from '../places.ts'
import { spoolRoot } from '../scratch.ts'
import { environmentOf } from '../variables.ts'
import type { View } from '../view/index.ts'
import { isReadable } from '../view/rules.ts'
import { type Layout, layOut } from './arguments.ts'
import { HELPERS, listenerCommand } from './listener.ts'

const AGENTS = { home: '/aec/home', temporary: '/tmp' }
const SCORERS = { home: `${SCORER_FOLDER}/home`, temporary: `${SCORER_FOLDER}/tmp` }
const FIRST_PROXY_PORT = 13128
/** Root's tar restores owners, and fails where it has no capability to. An ordinary user's does not try. */
const AS_ROOT = process.getuid?.() === 0 && { TAR_OPTIONS: '--no-same-owner' }
const AS_NOBODY = ['--unshare-user', '--uid', '65534', '--gid', '65534']

let serial = 0

/** Each program of the box has a sandbox of its own. They share the binds and HOME. */
export async function openLinuxBox(bwrap: string, policy: Policy, view: View): Promise<Box> {
  const { network } = policy
  const routes = routesOf(policy)
  const certificates = certificatesFor(routes)
  const home = `${policy.scratch}/home-${serial++}`
  const inside = policy.forScorer ? SCORERS : AGENTS
  const binds: Required<Bind>[] = [
    ...policy.binds,
    ...certificates.binds,
    { host: home, at: inside.home, writable: true },
  ]
    .map(({ host, at = host, writable = false }) => ({ host, at, writable }))
    .sort((a, b) => a.at.length - b.at.length)
  const connections: Connections = { refused: [], reached: [] }
  const group = openGroup(noteIn(connections), policy.limits)
  const ports = portsFor(routes)
  const listener = await listenerCommand(ports.map(({ inside }) => inside))
  const made: string[] = []
  const makeHome = (): string => {
    mkdirSync(home, { recursive: true, mode: 0o700 })
    return home
  }
  const path = (host: string): string => throughBinds(binds, host) ?? host
  return {
    get home() {
      return makeHome()
    },
    ...connections,
    processes: group.processes,
    path,
    canRead: (host) => isReadable(view.rules, host),
    spawn([file = '', ...rest], options = {}) {
      makeHome()
      const { args, mountPoints } = layOut(view, binds, inside.temporary, leadsOut(routes))
      made.push(...mountPoints.filter(makeMountPoint).map((point) => point.path))
      const env = {
        ...AS_ROOT,
        ...certificates.env,
        ...environmentOf(policy, inside.home, inside.temporary),
        ...options.env,
      }
      const [proxy] = ports
      return group.spawn({
        command: [behindShim(file), ...rest],
        cwd: '/',
        env: { ...env, ...(proxy && proxyVariables(network, proxy.inside.port, `${HELPERS}/tunnel.cjs`, env)) },
        input: options.input,
        last: options.last,
        spool: spoolRoot(),
        sandbox: {
          bwrap,
          args: [...args, ...(AS_ROOT && policy.avoidsRoot ? AS_NOBODY : []), '--chdir', path(policy.cwd)],
          sharesNetworkWith: policy.sharesNetworkWith,
          routes,
          ports,
          listener,
          watch: policy.forScorer,
        },
      })
    },
    async close() {
      await group.close()
      for (const point of made.splice(0)) if (list(point).length === 0) clear(point)
    },
  }
}

/** Lists each address once, whichever of a box's programs used it. */
export function noteIn(connections: Connections): ConnectionReport {
  return (outcome, address) => {
    if (!connections[outcome].includes(address)) connections[outcome].push(address)
  }
}

/** A host path as the innermost bind that holds it shows it. */
export function throughBinds(binds: Required<Bind>[], host: string): string | undefined {
  const [bind] = binds.filter((bind) => isWithin(host, bind.host)).sort((a, b) => b.host.length - a.host.length)
  return bind && bind.at + host.slice(bind.host.length)
}

/** The proxy's port, then each listed loopback port. */
export function portsFor(routes: Routes): Sandbox['ports'] {
  if (!leadsOut(routes)) return []
  const ports = new Map<string, Sandbox['ports'][number]>()
  for (const outside of loopbackPorts(routes.network).filter(({ port }) => port >= FIRST_FREE_PORT)) {
    const inside = { host: outside.host === 'localhost' ? '127.0.0.1' : bare(outside.host), port: outside.port }
    ports.set(`${inside.host} ${inside.port}`, { inside, outside })
  }
  let port = FIRST_PROXY_PORT
  while (ports.has(`127.0.0.1 ${port}`)) port++
  return [{ inside: { host: '127.0.0.1', port } }, ...ports.values()]
}

/** True if it had to be made. A link left there by an agent would lead bubblewrap astray, or stop it. */
function makeMountPoint({ path, isFolder }: Layout['mountPoints'][number]): boolean {
  const stats = look(path, lstatSync)
  if (isFolder ? stats?.isDirectory() : stats?.isFile()) return false
  clear(path)
  if (isFolder) mkdirSync(path)
  else writeFileSync(path, '')
  return true
}

/** Removes what lies at a mount point's path, in a folder that an agent may have closed. */
function clear(path: string): void {
  if (!allows(dirname(path), constants.W_OK | constants.X_OK)) chmodSync(dirname(path), 0o755)
  const stats = look(path, lstatSync)
  if (!stats?.isDirectory()) rmSync(path, { force: true })
  else if (list(path).length > 0 || !allows(path, constants.R_OK)) removeTree(path)
  else rmdirSync(path)
}
