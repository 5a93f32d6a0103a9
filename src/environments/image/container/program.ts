import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import type { Bind, Policy, Program, SpawnOptions } from '../../../contracts/isolation.ts'
import { isWithin } from '../../../files/paths.ts'
import { ownPath } from '../../../input/own-package.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import type { Group } from '../../launcher/client.ts'
import { portsFor } from '../../linux/box.ts'
import { HELPERS, listenerCommand } from '../../linux/listener.ts'
import { certificatesFor } from '../../network/certificates.ts'
import { proxyVariables } from '../../network/hosts.ts'
import { routesOf } from '../../network/routes.ts'
import { SCORER_FOLDER } from '../../places.ts'
import { spoolRoot } from '../../scratch.ts'
import { type Container, OWN_FOLDERS } from './container.ts'
import { KIT, systemTool } from './kit.ts'
import { keyOf } from './ports.ts'
import type { User } from './users.ts'

/** What root may do in a Docker container, but for making devices. */
const CAPABILITIES =
  `CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETPCAP SETFCAP NET_BIND_SERVICE NET_RAW SYS_CHROOT
  AUDIT_WRITE`.split(/\s+/)
const CPUS = '/sys/devices/system/cpu'

/** How one program runs in a container. */
export interface Setting extends Pick<Policy, 'network' | 'internet' | 'forScorer'> {
  user: User
  /** Each is mounted at the top, directly below `/logs`, or below `/aec`. Deeper in the image, a link could lead a mount astray. */
  binds: Required<Bind>[]
  /** More of bubblewrap's arguments. */
  args?: string[]
  /** A host command that runs in the holder's namespaces, and then becomes its arguments. */
  through?: string[]
  /** True if the command uses the kit. */
  needsKit?: boolean
  /** True if the command writes "started" to descriptor 4 once its program is found. */
  saysStarted?: boolean
}

/** Opens those of the ports for these grants that are not open yet. */
export async function openPorts(container: Container, grants: Pick<Policy, 'network' | 'internet'>): Promise<void> {
  const ports = portsFor(routesOf(grants)).filter((port) => !container.ports.has(keyOf(port)))
  if (ports.length === 0) return
  for (const port of ports) container.ports.add(keyOf(port))
  const addresses = ports.map(({ inside }) => inside)
  const command = [...entering(container, ['net']), ...(await listenerCommand(addresses, ownPath('assets/sandbox')))]
  const group = container.openGroup()
  const launch = { command, cwd: '/', env: {}, input: '', last: true, spool: spoolRoot() }
  const { exited, stdout, stderr } = group.spawn({ ...launch, container: { role: 'listener', ports } })
  const [{ code }, complaint] = await Promise.all([exited, text(stderr), text(stdout)])
  if (code !== 0) throw new InvalidTrial('start_failed', `in its container, we ${complaint.trim()}`)
}

/** Starts a program. Its ports must be open, and unless it is a scorer, the container must be ready for work. */
export function spawnInside(
  container: Container,
  group: Group,
  inside: Setting,
  command: string[],
  { env: given = {}, input, last }: SpawnOptions,
): Program {
  const { user, forScorer = false, through = [], saysStarted = false } = inside
  const routes = routesOf(inside)
  const ports = portsFor(routes)
  const certificates = certificatesFor(routes)
  const env = { ...given, ...certificates.env }
  const [proxy] = ports
  const viaProxy = proxy && proxyVariables(routes.network, proxy.inside.port, `${HELPERS}/tunnel.cjs`, env)
  const direct = viaProxy && [viaProxy.NO_PROXY, env.NO_PROXY ?? env.no_proxy, ...container.plan.neighbours]
  const noProxy = direct?.filter(Boolean).join()
  const binds = [
    ...inside.binds,
    ...certificates.binds,
    { host: ownPath('assets/sandbox'), at: HELPERS },
    ...(inside.needsKit || user.uid !== 0 ? [{ host: container.kit.folder, at: KIT }] : []),
  ]
  return group.spawn({
    command,
    cwd: '/',
    env: { ...env, ...(viaProxy && { ...viaProxy, NO_PROXY: noProxy, no_proxy: noProxy }) },
    input,
    last,
    spool: spoolRoot(),
    container: {
      role: 'program',
      enter: [...entering(container, ['net', 'ipc', 'uts']), ...through, systemTool('bwrap')],
      init: container.holder.init,
      processNamespace: container.processNamespace(forScorer),
      args: layOut(container, binds, inside.args ?? []),
      ...{ routes, ports, saysStarted, watch: forScorer },
    },
  })
}

/** What goes before a command that is not to run as root. */
export function becoming({ kit }: Container, { uid, gid, groups }: User): string[] {
  if (uid === 0) return []
  return [...kit.command('setpriv'), `--reuid=${uid}`, `--regid=${gid}`, `--groups=${groups}`, '--inh-caps=-all', '--']
}

/** The host command that joins the holder's user and mount namespaces, and these of its process 1. */
export function entering({ holder: { outer, init } }: Container, others: string[]): string[] {
  return [
    ...[
      systemTool('nsenter'),
      '--preserve-credentials',
      `--user=/proc/${outer}/ns/user`,
      `--mount=/proc/${outer}/ns/mnt`,
    ],
    ...others.map((name) => `--${name}=/proc/${init}/ns/${name}`),
  ]
}

/** `/tests`, `/logs/verifier` and `/aec` are mount points for every program, so that none can replace them under a scorer. */
function layOut({ root, folder }: Container, binds: Bind[], more: string[]): string[] {
  const own = Object.entries(OWN_FOLDERS).map(([name, at]) => ({
    host: join(folder, 'state', name),
    at,
    writable: true,
  }))
  const mounts = [...new Map([...own, ...binds].map((bind) => [bind.at ?? bind.host, bind]))]
  return [
    ...['--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...CAPABILITIES.flatMap((name) => ['--cap-add', `CAP_${name}`]),
    ...['--bind', root, '/', '--proc', '/proc', '--ro-bind', '/proc/sys', '/proc/sys', '--dev', '/dev'],
    ...['--tmpfs', '/sys', '--dir', CPUS, '--ro-bind-try', CPUS, CPUS, '--tmpfs', '/aec'],
    ...(mounts.some(([at]) => isWithin(at, SCORER_FOLDER)) ? ['--dir', SCORER_FOLDER] : []),
    ...mounts
      .sort(([a], [b]) => a.length - b.length)
      .flatMap(([at, { host, writable }]) => [writable ? '--bind' : '--ro-bind', host, at]),
    ...more,
    ...['--remount-ro', '/aec'],
  ]
}
