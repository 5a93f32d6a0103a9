// Harbor's rules for a task.toml that concern several keys at once.
import { isPublicEntry } from '../../environments/network/hosts.ts'
import { MIB, parseSize } from '../../input/sizes.ts'
import type { KeyPath, Violation } from '../../input/validate.ts'
import type { EnvironmentTable, NetworkTable, StepTable, TaskTable } from './task-schema.ts'

/** For a table that fits the schema. */
export function* conflictsIn(table: TaskTable): Generator<Violation> {
  yield* inEnvironment(table.environment ?? {}, ['environment'])
  yield* inPhases(table, [])
  const names = new Set<string>()
  for (const [index, step] of (table.steps ?? []).entries()) {
    const name = step.name.normalize().toLowerCase()
    if (names.has(name)) yield fault(['steps', index, 'name'], `repeats "${step.name}"`)
    names.add(name)
    yield* inPhases(step, ['steps', index])
  }
}

function* inPhases(
  { agent = {}, verifier = {}, artifacts = [] }: Omit<StepTable, 'name'>,
  at: KeyPath,
): Generator<Violation> {
  yield* inNetwork(agent, [...at, 'agent'])
  yield* inNetwork(verifier, [...at, 'verifier'])
  yield* inEnvironment(verifier.environment ?? {}, [...at, 'verifier', 'environment'])
  if (verifier.environment && verifier.environment_mode === 'shared')
    yield fault([...at, 'verifier', 'environment_mode'], 'cannot be "shared" beside [verifier.environment]')
  for (const [index, artifact] of artifacts.entries()) {
    if (typeof artifact !== 'string' && (artifact.service ?? 'main') !== 'main' && !artifact.source.startsWith('/'))
      yield fault([...at, 'artifacts', index, 'source'], "must be an absolute path, since it is a sidecar's")
  }
}

function* inEnvironment(environment: EnvironmentTable, at: KeyPath): Generator<Violation> {
  yield* inNetwork(environment, at)
  for (const key of ['memory', 'storage'] as const) {
    const [written, megabytes] = [environment[key], environment[`${key}_mb`]]
    if (written && megabytes && Math.floor(parseSize(written) / MIB) !== megabytes)
      yield fault([...at, key], `disagrees with "${key}_mb"`)
  }
  for (const [index, server] of (environment.mcp_servers ?? []).entries()) {
    const path = [...at, 'mcp_servers', index]
    const { transport = 'sse', headers = {} } = server
    const needed = transport === 'stdio' ? 'command' : 'url'
    if (!server[needed]) yield fault(path, `needs the key "${needed}" for the transport "${transport}"`)
    if (server.url && !(/^https?:/i.test(server.url) && URL.canParse(server.url)))
      yield fault([...path, 'url'], 'must be an HTTP address')
    if (transport === 'stdio' && Object.keys(headers).length > 0)
      yield fault([...path, 'headers'], 'does not go with the transport "stdio"')
  }
}

function* inNetwork({ network_mode, allowed_hosts = [] }: NetworkTable, at: KeyPath): Generator<Violation> {
  const path = [...at, 'allowed_hosts']
  if (allowed_hosts.length > 0 && network_mode !== 'allowlist') yield fault(path, 'needs network_mode = "allowlist"')
  for (const host of allowed_hosts.filter((entry) => !isPublicEntry(entry.trim())))
    yield fault(path, `takes a host, *.host, an address or a range, with no port; found "${host}"`)
}

function fault(path: KeyPath, complaint: string): Violation {
  return { path, message: `"${path.join('.')}" ${complaint}` }
}
