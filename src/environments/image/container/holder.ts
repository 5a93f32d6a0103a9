import type { Policy, Program } from '../../../contracts/isolation.ts'
import { SYSTEM_PATH } from '../../../files/system-path.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import { type Group, openGroup } from '../../launcher/client.ts'
import { spoolRoot } from '../../scratch.ts'
import { asImageRoot } from '../id-map.ts'
import { type Kit, systemTool } from './kit.ts'
import { quote } from './quote.ts'

const END_OF_REPLY = /\0(\d+)\n$/

export interface HolderPlan {
  /** The container's own folder, which the holder sees as `/container`. */
  folder: string
  /** The attempt's private folder, which it sees as `/attempt`. */
  scratch: string
  /** An empty folder. The holder mounts the overlay on it, in a mount namespace of its own, and sees it as `/merged`. */
  mountPoint: string
  hostname: string
  /** Shell commands that run on the host's files, in `folder`, before the overlay is mounted. */
  prepare: string[]
  /** Likewise, after it is mounted. */
  mounts: string[]
  /** The read-only layers, top first, relative to `folder`. */
  layers: string[]
  /** What it removes as it ends. Other ids may own files there, which our own user cannot remove. */
  removes: string[]
  /** The holder whose user namespace it shares, or `hub` for a first one with a network namespace to link others in. */
  joins: Holder | 'hub' | null
  /** Whether it also has the network of the holder that it joins. */
  sharesNetwork: boolean
  limits: Policy['limits']
}

/**
 * Keeps a container's namespaces and its overlay alive. Its process 1 is a shell with only the kit's tools, which
 * takes commands from us. When its input ends, however we do, every process of the container ends too.
 */
export class Holder {
  readonly group: Group
  /** The host's id of the process that has the user and mount namespaces. */
  outer = 0
  /** The host's id of process 1, which has the others. */
  init = 0
  readonly #program: Program
  #output = ''
  #errors = ''
  #onReply: (() => void) | undefined
  #queue: Promise<unknown> = Promise.resolve()

  constructor(plan: HolderPlan, kit: Kit) {
    this.group = openGroup(() => {}, plan.limits)
    const env = { PATH: SYSTEM_PATH.join(':') }
    const launch = { command: commandOf(plan, kit), cwd: '/', env, spool: spoolRoot() }
    this.#program = this.group.spawn({ ...launch, container: { role: 'holder' } })
    this.#program.stderr.on('data', (chunk: Buffer) => {
      this.#errors = (this.#errors + chunk).slice(-2000)
    })
    this.#program.stdout.on('data', (chunk: Buffer) => {
      this.#output += chunk
      if (END_OF_REPLY.test(this.#output)) this.#onReply?.()
    })
  }

  /** Runs shell commands in process 1, one call after another, and gives what they print. */
  run(script: string): Promise<string> {
    const reply = this.#queue.then(() => this.#ask(script))
    this.#queue = reply.catch(() => {})
    return reply
  }

  async #ask(script: string): Promise<string> {
    const replied = new Promise<void>((resolve) => {
      this.#onReply = resolve
    })
    this.#program.stdin.write(`{ ${script}\n} </dev/null; printf '\\0%s\\n' $?\n`)
    await Promise.race([replied, this.#program.exited.then(() => this.group.close())])
    const output = this.#output
    this.#output = ''
    const status = END_OF_REPLY.exec(output)?.[1]
    if (status !== '0') {
      const cause = status ? 'a command in its container failed' : 'its container ended'
      throw new InvalidTrial('host_error', `${cause}: ${this.#errors.trim().split('\n').slice(-3).join(' ')}`)
    }
    const [ids = '', outer, init] = /^(\d+)\n\{[^}]*"child-pid": *(\d+)[^}]*\}\n/.exec(output) ?? []
    this.outer ||= Number(outer)
    this.init ||= Number(init)
    return output.slice(ids.length).replace(END_OF_REPLY, '')
  }
}

function commandOf(plan: HolderPlan, kit: Kit): string[] {
  const { folder, scratch, mountPoint, hostname, prepare, mounts, layers, removes, joins, sharesNetwork } = plan
  const overlay = `lowerdir=${layers.join(':')},upperdir=state/upper,workdir=work,userxattr,volatile`
  const init = [
    ...[systemTool('bwrap'), ...(sharesNetwork ? [] : ['--unshare-net'])],
    ...['--unshare-pid', '--unshare-ipc', '--unshare-uts', '--as-pid-1'],
    // With more capabilities than any program of the container, it is closed to their debuggers and to /proc.
    ...['--die-with-parent', '--cap-add', 'ALL', '--hostname', hostname, '--info-fd', '3'],
    ...['--ro-bind', kit.folder, '/', '--proc', '/proc', '--tmpfs', '/dev', '--dev-bind', '/dev/null', '/dev/null'],
    ...['--bind', folder, '/container', '--bind', mountPoint, '/merged', '--bind', scratch, '/attempt'],
    ...['--setenv', 'PATH', '/bin', '--setenv', 'LD_LIBRARY_PATH', '/lib', '--chdir', '/container'],
    ...['/bin/bash', '--norc', '-s'],
  ]
  const steps = [
    'echo $$',
    `cd ${quote(folder)}`,
    // The devices in a container are the host's own files, whose modes its root could change.
    ...(process.getuid?.() === 0 ? ['mount -o remount,bind,ro /dev'] : []),
    ...prepare,
    `mount -t overlay -o ${quote(overlay, 'aec', mountPoint)}`,
    ...mounts,
    `${quote(...init)} 3>&1`,
  ]
  const script = `trap '' PIPE; ${steps.join(' && ')}; cd /; exec rm -rf -- ${quote(...removes)} 2>/dev/null`
  const shell = ['/bin/sh', '-c', script]
  if (!(joins instanceof Holder)) return asImageRoot(shell, ['--mount', ...(joins === 'hub' ? ['--net'] : [])])
  const network = sharesNetwork ? [`--net=/proc/${joins.init}/ns/net`] : []
  return ['nsenter', '--preserve-credentials', '--user', ...network, `-t${joins.outer}`, 'unshare', '--mount', ...shell]
}
