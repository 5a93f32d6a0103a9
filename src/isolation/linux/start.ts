import { once } from 'node:events'
import type { Server } from 'node:net'
import { constants } from 'node:os'
import type { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { InvalidTrial } from '../../contracts/errors.ts'
import type { Exit } from '../../contracts/isolation.ts'
import type { Launch, Sandbox } from '../launcher/messages.ts'
import { listProcesses, readProc } from '../launcher/processes.ts'
import type { Running } from '../launcher/start.ts'
import { spawnPiped } from '../launcher/stdio.ts'
import { MARKER, signal, sweep } from '../launcher/sweep.ts'
import { openProxy } from '../network/proxy.ts'
import { listenerCommand } from './listener.ts'

const LOADER_VARIABLE = /^(LD_|GCONV_|GLIBC_)/

/**
 * The sandbox's process 1. With bubblewrap's own in its place, bwrap would exit while other processes still ran.
 * The line on descriptor 4 tells bubblewrap's failures from the program's. It cannot be written once the launcher is
 * dead, which covers the moments before --die-with-parent takes hold. The subshell keeps the shell's notes on a
 * program's death out of that program's stderr.
 */
const INIT = `
if [ -n "$1" ]; then /usr/bin/env -i NODE_CHANNEL_FD=5 "$1" "$2" "$3" "$4" </dev/null || exit; fi
shift 4
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v "$1" >/dev/null ;; esac ||
  { echo "the sandbox holds no such executable file" >&2; exit 1; }
echo >&4 || exit
exec 4>&2 2>/dev/null 5>&-
(exec "$@" 2>&4 4>&-)
exit`

/** Runs in the launcher: starts a program under bubblewrap, and serves its network for as long as it runs. */
export function startSandboxed(launch: Launch, sandbox: Sandbox, refuse: (address: string) => void): Running {
  const { bwrap, args, network, ports } = sandbox
  // The loader's variables are for the program. They must not act on bubblewrap, which runs outside.
  const loader = Object.entries(launch.env).filter(([name]) => LOADER_VARIABLE.test(name))
  const env = Object.fromEntries(Object.entries(launch.env).filter(([name]) => !LOADER_VARIABLE.test(name)))
  const listen = ports.length > 0
  const listener = listen ? listenerCommand(ports.map(({ inside }) => inside)) : ['', '', '', '']
  const init = ['/bin/sh', '-c', INIT, 'init', ...listener, ...launch.command]
  const command = [bwrap, ...args, ...loader.flatMap((pair) => ['--setenv', ...pair]), '--info-fd', '3', ...init]
  const piped = spawnPiped({ ...launch, command, env }, listen ? ['pipe', 'pipe', 'ipc'] : ['pipe', 'pipe'])
  const { child, stderr } = piped
  const proxy = listen ? openProxy(network, refuse) : undefined
  child.on('message', (index: number, server?: Server) => server && proxy?.serve(server, ports[index]?.outside))

  const [, , , info, start] = (child.stdio ?? []) as Readable[]
  const initPid = firstText(info, /"child-pid": *(\d+)\D/).then(Number)
  const started = firstText(start, /(\n)/)
  const complaint = firstText(stderr, /^(.+)\n/, 4096)
  const sent = new Set<NodeJS.Signals>()
  let over = false

  const exited = once(child, 'exit').then(async ([code, name]): Promise<Exit> => {
    over = true
    proxy?.close()
    if (name) {
      await sweep(launch.env[MARKER] ?? '', [child.pid ?? 0])
      throw new InvalidTrial('host_error', `the sandbox was ended from outside by ${name}`)
    }
    // A shell reports death by a signal as 128 plus its number.
    const by = [...sent].find((candidate) => code === 128 + constants.signals[candidate])
    if (by) return { code: null, signal: by }
    if (await started) return { code, signal: null }
    throw new Error((await complaint) ?? `bubblewrap exited with code ${code}`)
  })
  const kill = async (name: NodeJS.Signals): Promise<void> => {
    const pid = await initPid
    if (name !== 'SIGKILL') await started
    while (pid && !over) {
      const target = name === 'SIGKILL' ? pid : programUnder(pid)
      sent.add(name)
      if (target) return void signal(target, name)
      await sleep(5)
    }
  }
  return { ...piped, exited, kill }
}

/** The first capture of `pattern` in a stream, or undefined if the stream ends, or passes `limit`, without it. */
function firstText(stream: Readable | null | undefined, pattern: RegExp, limit = 1024): Promise<string | undefined> {
  return new Promise((resolve) => {
    let text = ''
    const read = (chunk: Buffer): void => {
      text += chunk.subarray(0, limit)
      const found = pattern.exec(text)?.[1]
      if (found === undefined && text.length < limit) return
      stream?.off('data', read)
      resolve(found)
    }
    stream
      ?.on('data', read)
      .on('error', () => {})
      .on('close', () => resolve(undefined))
  })
}

/** The oldest child of a sandbox's process 1. The others are orphans. */
function programUnder(init: number): number | undefined {
  const inner = (pid: number): number => Number(/^NSpid:.*\s(\d+)$/m.exec(readProc(`${pid}/status`))?.[1] ?? pid)
  const children = listProcesses().flatMap(({ pid, parent }) => (parent === init ? pid : []))
  return children.sort((a, b) => inner(a) - inner(b))[0]
}
