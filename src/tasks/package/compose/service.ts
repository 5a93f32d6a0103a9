import type { HealthCheck, Service } from '../../../contracts/image.ts'
import { ConfigError } from '../../../input/errors.ts'
import type { ComposeTable, ServiceTable, VariablesTable } from './schema.ts'
import { splitWords } from './words.ts'

const CONDITIONS = {
  service_started: 'started',
  service_healthy: 'healthy',
  service_completed_successfully: 'completed',
} as const
const UNIT_SECONDS: Record<string, number> = { ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 }
/** Harbor's command for `main`. */
const KEEP_ALIVE = ['sh', '-c', 'sleep infinity']

/** All of a service that takes no other file to read. */
export function serviceOf(name: string, { services }: ComposeTable): Omit<Service, 'recipe' | 'env'> {
  const table = services[name] as ServiceTable
  const { container_name, hostname, networks = [] } = table
  const links = Object.values(services).flatMap(({ links = [] }) => links.map((link) => link.split(':')))
  const aliases = [
    container_name,
    hostname,
    ...(Array.isArray(networks) ? [] : Object.values(networks).flatMap((network) => network?.aliases)),
    ...links.map(([target, alias]) => target === name && alias),
  ].filter((alias): alias is string => Boolean(alias) && alias !== name)
  const entrypoint = wordsOf(table.entrypoint)
  // As in Docker, an entry point of its own drops the image's command.
  const usualCommand = name === 'main' ? KEEP_ALIVE : entrypoint && []
  return {
    name,
    aliases: [...new Set(aliases)],
    hostname: hostname ?? null,
    entrypoint,
    command: wordsOf(table.command) ?? usualCommand,
    workdir: table.working_dir ?? null,
    user: table.user?.toString() || null,
    healthCheck: healthCheckOf(table.healthcheck ?? {}),
    dependsOn: dependenciesOf(table),
    volumes: [],
  }
}

/** Throws unless the services can be started in some order. */
export function requireOrder({ services }: ComposeTable): void {
  const sound = new Set<string>()
  const visit = (name: string, waiting: string[]): void => {
    if (sound.has(name)) return
    if (waiting.includes(name)) throw new ConfigError(`"depends_on" goes in a circle: ${[...waiting, name].join(', ')}`)
    if (!Object.hasOwn(services, name))
      throw new ConfigError(`"services.${waiting.at(-1)}.depends_on" names "${name}", which is no service`)
    for (const other of Object.keys(dependenciesOf(services[name] as ServiceTable))) visit(other, [...waiting, name])
    sound.add(name)
  }
  for (const name of Object.keys(services)) visit(name, [])
}

/** A name with no value asks for the variable of that name. */
export function pairsOf(table: VariablesTable = null): [name: string, value: string | null][] {
  if (!Array.isArray(table))
    return Object.entries(table ?? {}).map(([name, value]) => [name, value?.toString() ?? null])
  return table.map((entry) => {
    const [name = '', value = null] = entry.split(/=(.*)/s)
    return [name, value]
  })
}

function wordsOf(written: ServiceTable['command']): string[] | null {
  return typeof written === 'string' ? splitWords(written) : (written?.map(String) ?? null)
}

function dependenciesOf({ depends_on = [], links = [] }: ServiceTable): Service['dependsOn'] {
  const plain = [...links.map((link) => link.replace(/:.*/, '')), ...(Array.isArray(depends_on) ? depends_on : [])]
  const conditional = Array.isArray(depends_on) ? [] : Object.entries(depends_on)
  return Object.fromEntries([
    ...plain.map((name) => [name, 'started']),
    ...conditional.map(([name, { condition = 'service_started' }]) => [name, CONDITIONS[condition]]),
  ])
}

/** With Docker's defaults, for which a 0 stands too. */
function healthCheckOf(table: NonNullable<ServiceTable['healthcheck']>): HealthCheck | 'none' | null {
  const [form, ...words] = typeof table.test === 'string' ? ['CMD-SHELL', table.test] : (table.test ?? []).map(String)
  if (form === 'NONE' || String(table.disable) === 'true') return 'none'
  if (form === undefined) return null
  if (form !== 'CMD' && form !== 'CMD-SHELL')
    throw new ConfigError(`"healthcheck.test" must start with CMD, CMD-SHELL or NONE; found "${form}"`)
  return {
    command: form === 'CMD' ? words : ['/bin/sh', '-c', ...words],
    interval: secondsOf(table.interval) || 30,
    timeout: secondsOf(table.timeout) || 30,
    startPeriod: secondsOf(table.start_period),
    startInterval: secondsOf(table.start_interval) || 5,
    retries: Number(table.retries) || 3,
  }
}

function secondsOf(duration = ''): number {
  const parts = [...duration.matchAll(/([\d.]+)([a-z]+)/g)]
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0)
}
