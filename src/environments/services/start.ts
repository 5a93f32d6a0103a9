import type { Evidence, Log } from '../../contracts/context.ts'
import type { Box } from '../../contracts/isolation.ts'
import type { OwnService } from '../../contracts/workspace.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { loadReader } from '../clock/load.ts'
import { awaitHealth, endOf } from '../health.ts'
import { readProc } from '../launcher/processes.ts'
import type { ProgramEnd } from '../run-program.ts'
import { SHELL, shellCommand } from '../shell.ts'

const READY_SECONDS = 60
const PATIENCE = { command: [], interval: 0.1, timeout: 30, startPeriod: READY_SECONDS, startInterval: 0, retries: 1 }
/** A server that puts itself in the background must not end with the command that started it. */
const STAY = '"$@" || exit; exec sleep 2147483647'
const NO_PORT = { code: 1, signal: null, stopped: false, errorTail: '', givenBackMs: 0 }

/** Where one service runs: apart from the agent, but on its network. */
export interface ServicePlace extends Pick<Box, 'processes'> {
  run(words: string[], options: { log: Log; signal: AbortSignal; seconds?: number }): Promise<ProgramEnd>
}

interface Start {
  /** The host's id of a process on the trial's network. */
  network: number
  evidence: Pick<Evidence, 'log'>
  signal: AbortSignal
}

/** A service that came up. */
export interface RunningService {
  name: string
  /** True once it listens on none of the ports that it opened. */
  isDown(): boolean
}

/** Starts a service, and resolves once it is ready. */
export async function startService(service: OwnService, place: ServicePlace, start: Start): Promise<RunningService> {
  const { name, command, ready } = service
  const log = start.evidence.log(`services/${name}.log`)
  const before = listeners(start.network)
  const opened = (): string[] => listeners(start.network).filter((address) => !before.includes(address))
  const ended = place.run([SHELL, '-c', STAY, 'sh', ...shellCommand(command)], { log, signal: start.signal })
  const crash = ended.then((end) => {
    log.write(`The service ${endOf({ ...end, errorTail: '' })}.\n`)
    throw new InvalidTrial('staging_failed', `the service "${name}" ${endOf(end)}\nSee logs/services/${name}.log`)
  })
  const waiting = new AbortController()
  const signal = AbortSignal.any([start.signal, waiting.signal])
  const check = async (seconds: number): Promise<ProgramEnd> => {
    if (ready) return place.run(shellCommand(ready), { log: { write() {} }, signal, seconds })
    return opened().length > 0 ? { ...NO_PORT, code: 0 } : NO_PORT
  }
  const last = await Promise.race([crash, awaitHealth(PATIENCE, check, signal, loadReader(place))]).finally(() =>
    waiting.abort(),
  )
  const own = opened()
  if (!last) return { name, isDown: () => own.length > 0 && !opened().some((address) => own.includes(address)) }
  const why = ready ? `its "ready" ${endOf(last)}` : 'it has no "ready", and listens on no TCP port'
  throw new InvalidTrial('staging_failed', `the service "${name}" was not up after ${READY_SECONDS} s: ${why}`)
}

/** The addresses that are listened on, from the kernel's table of sockets. */
function listeners(pid: number): string[] {
  const tables = readProc(`${pid}/net/tcp`) + readProc(`${pid}/net/tcp6`)
  return tables.match(/\w+:\w+(?= 0+:0000 0A )/g) ?? []
}
