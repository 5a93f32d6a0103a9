import { asObject, isObject } from '../../../input/json.ts'
import { type ComposeTable, type ServiceTable, serviceSchema } from './schema.ts'
import { OWN_LOGS } from './variables.ts'
import { mountsOf } from './volumes.ts'

/** They change nothing that a program can tell. A trial's limits come from task.toml and the suite. */
const HARMLESS = `ports expose tty stdin_open init labels annotations logging attach develop pull_policy stop_signal
  stop_grace_period cpus cpu_count cpu_shares mem_limit mem_reservation memswap_limit shm_size pids_limit`.split(/\s+/)
const HARMLESS_IN_BUILD = 'context dockerfile args target tags labels cache_from cache_to no_cache pull'.split(' ')
const PLATFORM = new RegExp(`^linux(/${process.arch === 'x64' ? '(amd64|x86_64)' : process.arch}(/v\\d)?)?$`)

/** The keys of a compose file that would change a trial, and that cannot be honoured. */
export function unhonouredInCompose(table: ComposeTable): string[] {
  const services = Object.entries(table.services)
  const networks = new Set(services.flatMap(([, service]) => networksOf(service)))
  const settingsOf = (top: 'volumes' | 'networks', usual: string): string[] =>
    Object.entries(table[top] ?? {}).flatMap(([name, settings]) => {
      const isPlain = asObject(settings).driver === usual
      return others(settings, ['name', 'labels', 'attachable', isPlain ? 'driver' : ''], `${top}.${name}.`)
    })
  return [
    ...others(table, ['version', 'name', 'services', 'volumes', 'networks']),
    ...settingsOf('volumes', 'local'),
    ...settingsOf('networks', 'bridge'),
    ...(networks.size > 1 ? ['"networks" (more than one)'] : []),
    ...services.flatMap(([name, service]) => inService(name, service, services.length === 1)),
  ]
}

function inService(name: string, service: ServiceTable, isAlone: boolean): string[] {
  const at = `services.${name}.`
  const { platform, network_mode, restart, deploy, build, networks, volumes } = asObject(service)
  const { replicas, resources } = asObject(deploy)
  const harmlessHere = {
    platform: PLATFORM.test(String(platform)),
    network_mode: isAlone && network_mode === 'bridge',
    // The end of `main` is the end of the trial.
    restart: name === 'main' || restart === 'no',
    deploy: true,
  }
  const allowed = Object.entries(harmlessHere).flatMap(([key, isHarmless]) => (isHarmless ? key : []))
  const isOwnLogs = (source: string, path: string): boolean => name === 'main' && source === OWN_LOGS + path
  const mounts = mountsOf(service).filter(
    ({ kind, source, at }) => !['volume', 'own'].includes(kind) && !isOwnLogs(source, at),
  )
  return [
    ...others(service, [...Object.keys(serviceSchema.properties), ...HARMLESS, ...allowed], at),
    ...others(build, HARMLESS_IN_BUILD, `${at}build.`),
    ...others(deploy, ['resources', 'labels', String(replicas) === '1' ? 'replicas' : ''], `${at}deploy.`),
    ...others(asObject(resources).reservations, ['cpus', 'memory'], `${at}deploy.resources.reservations.`),
    ...Object.entries(asObject(networks)).flatMap(([key, part]) => others(part, ['aliases'], `${at}networks.${key}.`)),
    ...mounts.map((mount) => `"${at}volumes" (a ${mount.kind} mount at ${mount.at})`),
    ...[volumes].flat().flatMap((entry) => others(asObject(entry).volume, [], `${at}volumes.volume.`)),
  ]
}

function networksOf({ networks = [] }: ServiceTable): string[] {
  const names = Array.isArray(networks) ? networks : Object.keys(networks)
  return names.length > 0 ? names : ['default']
}

/** A mapping's other keys, unless their values ask for nothing. */
function others(mapping: unknown, known: string[], prefix = ''): string[] {
  const isEmpty = (value: unknown): boolean =>
    !value || value === 'false' || (typeof value === 'object' && Object.keys(value).length === 0)
  const entries = isObject(mapping) ? Object.entries(mapping) : []
  return entries.flatMap(([key, value]) => (known.includes(key) || isEmpty(value) ? [] : `"${prefix}${key}"`))
}
