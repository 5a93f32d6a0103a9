import { setTimeout as sleep } from 'node:timers/promises'
import type { HealthCheck } from '../../../contracts/image.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import { awaitHealth, endOf } from '../../health.ts'
import { readProc } from '../../launcher/processes.ts'
import { pidsIn } from '../../limits/members.ts'
import type { ProgramEnd } from '../../run-program.ts'
import { runCommand } from '../container/commands.ts'
import type { Container } from '../container/container.ts'
import type { PodOptions } from './pod.ts'

/** What Harbor gives `main` to do. */
const IDLE = ['sh', '-c', 'sleep infinity']
/**
 * An engine takes seconds to get from a container's start to its first program, and many packages count on that.
 * So a service with no health check gets up to this long to show that it is up.
 */
const SETTLE_MS = 5000
const POLL_MS = 10
const LISTENING = / 00+:0000 0A /

interface Started {
  /** Null for a container with nothing to run. */
  end: Promise<ProgramEnd> | null
  /** Rejects if it does not come up. */
  up: Promise<void>
}

type Options = Pick<PodOptions, 'evidence' | 'signal'>

/** Starts each container's own command after those that it depends on, and resolves when all are up. */
export async function startServices(
  containers: Map<string, Container>,
  healthCheck: HealthCheck | null,
  options: Options,
): Promise<void> {
  const started = new Map<string, Promise<Started>>()
  const startAfterOthers = async (container: Container): Promise<Started> => {
    for (const [name, condition] of Object.entries(container.plan.service.dependsOn)) {
      const { end, up } = await start(name)
      await up
      const last = condition === 'completed' ? await end : null
      if (last && last.code !== 0) throw failure(`the service "${name}" ${endOf(last)}`)
    }
    return startService(container, options)
  }
  const start = (name: string): Promise<Started> => {
    const starting = started.get(name) ?? startAfterOthers(containers.get(name) as Container)
    started.set(name, starting)
    return starting
  }
  await Promise.all([...containers.keys()].map(async (name) => (await start(name)).up))
  if (healthCheck) await requireHealth(containers.get('main') as Container, healthCheck, options)
}

function startService(container: Container, options: Options): Started {
  const { service, image } = container.plan
  const entrypoint = service.entrypoint ?? image.entrypoint
  const words = [...entrypoint, ...(service.command ?? (service.entrypoint ? [] : image.cmd))]
  const log = options.evidence.log(`services/${service.name}.log`)
  const hasWork = words.length > 0 && words.join() !== IDLE.join()
  const end = hasWork ? runCommand(container, { words, log, signal: options.signal }) : null
  const check = service.healthCheck === 'none' ? null : (service.healthCheck ?? image.healthCheck)
  const waiting = new AbortController()
  const signal = AbortSignal.any([options.signal, waiting.signal])
  const crash = new Promise<never>((_, reject) => {
    end?.then((last) => last.code === 0 || reject(failure(`the service "${service.name}" ${endOf(last)}`)), reject)
  })
  const ready = check
    ? requireHealth(container, check, { signal })
    : end && Promise.race([end, awaitSettling(container, signal)])
  return {
    end,
    up: Promise.race([crash, ready])
      .then(() => {})
      .finally(() => waiting.abort()),
  }
}

async function requireHealth(
  container: Container,
  check: HealthCheck,
  { signal }: Pick<Options, 'signal'>,
): Promise<void> {
  const run = (seconds: number) => runCommand(container, { words: check.command, seconds, signal })
  const last = await awaitHealth(check, run, signal)
  if (last) throw failure(`the health check of "${container.plan.service.name}" ${endOf(last)}`)
}

/** `main` is up when its entry point has handed over to Harbor's command, and a sidecar when it listens. */
async function awaitSettling({ plan, holder }: Container, signal: AbortSignal): Promise<void> {
  const isIdle = (pid: string): boolean => /^(\S*\/)?sleep\0infinity\0$/.test(readProc(`${pid}/cmdline`))
  const isUp = (): boolean =>
    plan.service.name === 'main'
      ? pidsIn(`/proc/${holder.init}/root/proc`).some((pid) => isIdle(`${holder.init}/root/proc/${pid}`))
      : ['tcp', 'tcp6'].some((table) => readProc(`${holder.init}/net/${table}`).split('\n').some(isOthersPort))
  const deadline = performance.now() + SETTLE_MS
  while (!isUp() && performance.now() < deadline) await sleep(POLL_MS, undefined, { signal })
}

/** Ours are on 127.0.0.1, where no other container could reach a service. */
function isOthersPort(line: string): boolean {
  return LISTENING.test(line) && !line.includes(' 0100007F:')
}

function failure(message: string): InvalidTrial {
  return new InvalidTrial('staging_failed', message)
}
