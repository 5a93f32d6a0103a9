import type { HealthCheck } from '../../../contracts/image.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import { loadReader } from '../../clock/load.ts'
import { awaitHealth, endOf } from '../../health.ts'
import type { ProgramEnd } from '../../run-program.ts'
import { runCommand } from '../container/commands.ts'
import type { Container } from '../container/container.ts'
import type { PodOptions } from './pod.ts'
import { awaitSettling } from './settling.ts'

/** What Harbor gives `main` to do. */
const IDLE = ['sh', '-c', 'sleep infinity']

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
  let hasEnded = false
  const crash = new Promise<never>((_, reject) => {
    end?.then((last) => {
      hasEnded = true
      if (last.code !== 0) reject(failure(`the service "${service.name}" ${endOf(last)}`))
    }, reject)
  })
  const ready = check
    ? requireHealth(container, check, { signal })
    : end && awaitSettling(container, () => hasEnded, signal)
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
  const last = await awaitHealth(check, run, signal, loadReader(container))
  if (last) throw failure(`the health check of "${container.plan.service.name}" ${endOf(last)}`)
}

function failure(message: string): InvalidTrial {
  return new InvalidTrial('staging_failed', message)
}
