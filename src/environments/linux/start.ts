import { once } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import type { Server } from 'node:net'
import { constants, release } from 'node:os'
import type { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Exit } from '../../contracts/isolation.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { Launch, Sandbox } from '../launcher/messages.ts'
import { listProcesses, readProc } from '../launcher/processes.ts'
import type { Running } from '../launcher/start.ts'
import { type Piped, spawnPiped } from '../launcher/stdio.ts'
import { MARKER, signal, sweep } from '../launcher/sweep.ts'
import { type ConnectionReport, openProxy } from '../network/proxy.ts'
import { SandboxStatus } from './status.ts'
import { trafficOf } from './traffic.ts'

const LOADER_VARIABLE = /^(LD_|GCONV_|GLIBC_)/
const NSENTER = '/usr/bin/nsenter'
const MAX_COMPLAINT_BYTES = 4096
/** Before Linux 5.14, a sandbox's cap on threads counted all of the user's. */
const COUNTS_APART = /^(5\.1[4-9]|[6-9]\.|\d\d)/.test(release())

/**
 * The sandbox's process 1. With bubblewrap's own in its place, bwrap would exit while other processes still ran.
 * The line on descriptor 4 tells bubblewrap's failures from the program's. The subshell keeps the shell's notes on a
 * program's death out of that program's stderr. If asked, it ends by reporting the counters of its network.
 * In a box with limits, it caps the threads (bash and dash name that differently), and makes its processes the first
 * that the kernel kills when memory runs out.
 *
 * --die-with-parent misses a launcher that died before this script began, so descriptor 5 gives the launcher's size.
 * That is 0 before the kernel signals a dying process's children. A pipe would not do: it can stay open for longer.
 */
const INIT = `
read -r AEC_SIZE AEC_REST <&5 && [ "$AEC_SIZE" != 0 ] || exit
set -f
[ -z "$1" ] || /usr/bin/env -i NODE_CHANNEL_FD=6 "$1" $2 </dev/null || exit
AEC_WATCH=$3
[ -z "$4" ] || { ulimit -u "$4" || ulimit -p "$4"; echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
shift 4
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v "$1" >/dev/null ;; esac ||
  { echo "the sandbox holds no such executable file" >&2; exit 1; }
echo started >&4
exec 7>&4 4>&2 2>/dev/null 5<&- 6>&-
(exec "$@" 2>&4 4>&- 7>&-)
AEC_STATUS=$?
[ -z "$AEC_WATCH" ] || while read -r AEC_LINE && [ "\${AEC_LINE%%:*}" != UdpLite ]; do echo "$AEC_LINE"; done </proc/net/snmp >&7
exit $AEC_STATUS`

/** Runs in the launcher: starts a program under bubblewrap, and serves its network for as long as it runs. */
export function startSandboxed(launch: Launch, sandbox: Sandbox, report: ConnectionReport): Running {
  const { routes, ports, watch, sharesNetworkWith } = sandbox
  const before = watch && sharesNetworkWith ? readProc(`${sharesNetworkWith}/net/snmp`) : undefined
  const status = new SandboxStatus(launch.spool)
  const channel: 'ipc'[] = ports.length > 0 ? ['ipc'] : []
  const lifeline = openSync('/proc/self/statm', 'r')
  let piped: Piped
  try {
    piped = spawnPiped(underBubblewrap(launch, sandbox), [status.descriptor, status.descriptor, lifeline, ...channel])
  } catch (error) {
    status.close()
    throw error
  } finally {
    closeSync(lifeline)
  }
  const { child, stderr } = piped
  const proxy = ports.length > 0 ? openProxy(routes, report, sandbox.watch) : undefined
  child.on('message', (index: number, server?: Server) => server && proxy?.serve(server, ports[index]?.outside))
  const complaint = firstLine(stderr)
  const sent = new Set<NodeJS.Signals>()
  let over = false

  const judge = async (code: number | null, name: NodeJS.Signals | null): Promise<Exit> => {
    if (name) {
      await sweep(launch.env[MARKER] ?? '', [child.pid ?? 0])
      throw new InvalidTrial('host_error', `the sandbox was ended from outside by ${name}`)
    }
    const shortage = proxy?.files.takeFault()
    if (shortage) throw shortage
    // A shell reports death by a signal as 128 plus its number.
    const by = [...sent].find((candidate) => code === 128 + constants.signals[candidate])
    if (by) return { code: null, signal: by }
    if (status.started)
      return { code, signal: null, ...(sandbox.watch && { traffic: trafficOf(status.counters, proxy?.seen, before) }) }
    // The agent may have made a service take a port that the scorer needs. A control tells whose fault it is.
    if (before) return { code: 126, signal: null }
    throw new Error((await complaint) || `bubblewrap exited with code ${code}`)
  }
  const exited = once(child, 'exit')
    .finally(() => {
      over = true
      proxy?.close()
    })
    .then(([code, name]) => judge(code, name))
    .finally(() => status.close())
  const kill = async (name: NodeJS.Signals): Promise<void> => {
    while (!over) {
      const { init } = status
      const target = name === 'SIGKILL' ? init : init && status.started && programUnder(init)
      if (target) {
        sent.add(name)
        signal(target, name)
        return
      }
      await sleep(5)
    }
  }
  const proc = (): string | null => (!over && status.started ? `/proc/${status.init}/root/proc` : null)
  return { ...piped, exited, kill, proc }
}

function underBubblewrap(launch: Launch, { bwrap, args, listener, watch, sharesNetworkWith }: Sandbox): Launch {
  const { env, loader } = withoutLoaderVariables(launch.env)
  const [program = '', ...words] = listener
  const init = [
    '/bin/sh',
    '-c',
    INIT,
    'init',
    program,
    words.join(' '),
    watch ? 'watch' : '',
    threadCap(launch.limits),
    ...launch.command,
  ]
  const start = sharesNetworkWith
    ? [NSENTER, '--preserve-credentials', '--user', '--net', `-t${sharesNetworkWith}`, bwrap, ...args, '--share-net']
    : [bwrap, ...args]
  return { ...launch, env, command: [...start, ...loader, '--info-fd', '3', ...init] }
}

/** The loader's variables are for the program, and must not act on bubblewrap, which runs outside. `loader` sets them inside. */
export function withoutLoaderVariables(all: Launch['env']): { env: Launch['env']; loader: string[] } {
  const variables = Object.entries(all)
  const loader = variables.filter(([name]) => LOADER_VARIABLE.test(name)).flatMap((pair) => ['--setenv', ...pair])
  return { env: Object.fromEntries(variables.filter(([name]) => !LOADER_VARIABLE.test(name))), loader }
}

/** For `ulimit`. Empty where there can be none. */
export function threadCap(limits: Launch['limits']): string {
  return limits && COUNTS_APART ? String(limits.threads) : ''
}

/** What bubblewrap or process 1 says as it fails. Its reader also gets it. */
export function firstLine(stderr: Readable | null): Promise<string> {
  return new Promise((resolve) => {
    let text = ''
    const done = (): void => {
      stderr?.off('data', read)
      resolve(text.split('\n')[0] ?? '')
    }
    const read = (chunk: Buffer): void => {
      text += chunk.subarray(0, MAX_COMPLAINT_BYTES)
      if (text.includes('\n') || text.length >= MAX_COMPLAINT_BYTES) done()
    }
    stderr?.on('data', read).on('close', done)
  })
}

/** The oldest child of a sandbox's process 1. The others are orphans. */
function programUnder(init: number): number | undefined {
  const inner = (pid: number): number => Number(/^NSpid:.*\s(\d+)$/m.exec(readProc(`${pid}/status`))?.[1] ?? pid)
  const children = listProcesses().flatMap(({ pid, parent }) => (parent === init ? pid : []))
  return children.sort((a, b) => inner(a) - inner(b))[0]
}
