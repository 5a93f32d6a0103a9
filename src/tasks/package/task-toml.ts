import { parse, TomlError } from 'smol-toml'
import type { Place } from '../../contracts/faults.ts'
import type { HealthCheck } from '../../contracts/image.ts'
import type { ResourceLimits } from '../../contracts/isolation.ts'
import type {
  Artifact,
  DeclaredMcpServer,
  EnvironmentSettings,
  NetworkPolicy,
  Phases,
  Step,
  TaskToml,
} from '../../contracts/task-toml.ts'
import { ConfigError } from '../../input/errors.ts'
import { MIB, parseSize } from '../../input/sizes.ts'
import { readUserText } from '../../input/user-files.ts'
import { type KeyPath, violations } from '../../input/validate.ts'
import { tagsOf } from './tags.ts'
import { conflictsIn } from './task-rules.ts'
import { type EnvironmentTable, type NetworkTable, type StepTable, type TaskTable, taskSchema } from './task-schema.ts'

const DEFAULT_SECONDS = { verifier: 600, build: 600, hook: 60 }

/** `table` is the file as it was written, for `unhonouredKeys`. */
export function readTaskToml(file: string): { toml: TaskToml; table: TaskTable } {
  const table = readTable(file)
  const toml = {
    ...phasesOf(table, {}),
    environment: environmentOf(table.environment),
    steps: (table.steps ?? []).map((step) => stepOf(table, step)),
    rewardOfSteps: table.multi_step_reward_strategy ?? 'mean',
    solutionEnv: table.solution?.env ?? {},
    canonicalRefs: Object.values(table.canonical_refs ?? {}),
    tags: tagsOf(table.metadata),
  }
  return { toml, table }
}

function readTable(file: string): TaskTable {
  const source = readUserText(file)
  let table: TaskTable
  try {
    table = parse(source)
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    throw new ConfigError({ file, line: error.line, column: error.column, message: error.message.split('\n')[0] ?? '' })
  }
  const misfits = violations(taskSchema, table)
  const faults = misfits.length > 0 ? misfits : [...conflictsIn(table)]
  if (faults.length === 0) return table
  throw new ConfigError(faults.map(({ path, message }) => ({ file, ...placeOf(source, path), message })))
}

function stepOf(task: TaskTable, step: StepTable): Step {
  const { name, min_reward = {}, healthcheck, verifier } = step
  const phases = phasesOf(task, step)
  return {
    ...phases,
    // In Harbor, this is the one setting that a step does not inherit.
    verifier: { ...phases.verifier, seconds: verifier?.timeout_sec ?? DEFAULT_SECONDS.verifier },
    name,
    minReward: typeof min_reward === 'number' ? { reward: min_reward } : min_reward,
    healthCheck: healthCheckOf(healthcheck),
  }
}

/** A step's settings over the task's. */
function phasesOf(task: TaskTable, step: Partial<StepTable>): Phases {
  const shared = environmentOf(task.environment)
  const mode = modeOf(step.verifier) ?? modeOf(task.verifier)
  const own = step.verifier?.environment ?? task.verifier?.environment
  // Harbor runs the environment's health check only for the agent.
  const inherited = { ...task.environment, docker_image: undefined, healthcheck: undefined }
  const separate = mode === 'separate' ? environmentOf(own ?? inherited) : null
  const hooks = [...(task.verifier?.collect ?? []), ...(step.verifier?.collect ?? [])]
  return {
    agent: {
      seconds: step.agent?.timeout_sec ?? task.agent?.timeout_sec ?? null,
      user: userOf(step.agent?.user ?? task.agent?.user),
      network: policyOf(step.agent) ?? policyOf(task.agent) ?? shared.network,
    },
    verifier: {
      seconds: task.verifier?.timeout_sec ?? DEFAULT_SECONDS.verifier,
      user: userOf(step.verifier?.user ?? task.verifier?.user),
      network: policyOf(step.verifier) ?? policyOf(task.verifier) ?? (separate ?? shared).network,
      env: { ...task.verifier?.env, ...step.verifier?.env },
      collect: hooks.map(({ command, service = 'main', timeout_sec = DEFAULT_SECONDS.hook, user }) => ({
        command,
        service,
        seconds: timeout_sec,
        user: userOf(user),
      })),
      separate,
    },
    artifacts: [...(task.artifacts ?? []), ...(step.artifacts ?? [])].map(artifactOf),
  }
}

function environmentOf(table: EnvironmentTable = {}): EnvironmentSettings {
  const servers = new Map(table.mcp_servers?.map((server) => [server.name, mcpServerOf(server)]))
  return {
    image: table.docker_image ?? null,
    buildSeconds: table.build_timeout_sec ?? DEFAULT_SECONDS.build,
    workdir: table.workdir ?? null,
    env: table.env ?? {},
    resources: resourcesOf(table),
    network: policyOf(table) ?? (table.allow_internet === false ? [] : ['*']),
    healthCheck: healthCheckOf(table.healthcheck),
    skillsDir: table.skills_dir ?? null,
    mcpServers: [...servers.values()],
  }
}

function modeOf({ environment_mode, environment }: TaskTable['verifier'] = {}): string | undefined {
  return environment_mode ?? (environment && 'separate')
}

function userOf(user: string | number | undefined): string | null {
  return user?.toString() ?? null
}

function policyOf({ network_mode, allowed_hosts = [] }: NetworkTable = {}): NetworkPolicy | undefined {
  if (network_mode === 'public') return ['*']
  return network_mode && allowed_hosts.map((host) => host.trim().toLowerCase().replace(/\.$/, ''))
}

function healthCheckOf(table: EnvironmentTable['healthcheck']): HealthCheck | null {
  if (!table) return null
  return {
    command: ['bash', '-c', table.command],
    interval: table.interval_sec ?? 5,
    timeout: table.timeout_sec ?? 30,
    startPeriod: table.start_period_sec ?? 0,
    startInterval: table.start_interval_sec ?? 5,
    retries: table.retries ?? 3,
  }
}

function mcpServerOf(table: NonNullable<EnvironmentTable['mcp_servers']>[number]): DeclaredMcpServer {
  const { name, transport = 'sse', url = '', headers = {}, command = '', args = [] } = table
  if (transport === 'stdio') return { name, transport, command: [command, ...args] }
  return { name, transport: transport === 'sse' ? 'sse' : 'http', url, headers }
}

function artifactOf(entry: NonNullable<TaskTable['artifacts']>[number]): Artifact {
  const { source, destination, exclude = [], service = 'main' } = typeof entry === 'string' ? { source: entry } : entry
  return { source, destination: destination || null, exclude, service }
}

/** Only those that are declared. `memory` and `storage` are Harbor's earlier keys. */
function resourcesOf(declared: EnvironmentTable): ResourceLimits {
  const bytesOf = (megabytes?: number, written?: string): number | undefined => {
    if (megabytes) return Math.ceil(megabytes * MIB)
    return written ? parseSize(written) : undefined
  }
  const memory = bytesOf(declared.memory_mb, declared.memory)
  const disk = bytesOf(declared.storage_mb, declared.storage)
  return { ...(memory && { memory }), ...(disk && { disk }), ...(declared.cpus && { cpus: declared.cpus }) }
}

/** The parser keeps no positions, so this follows the path through the headers and keys that name its parts. */
function placeOf(source: string, path: KeyPath): Place {
  const lines = source.split('\n').map((line) => line.replace(/[\s"']/g, ''))
  const names: string[] = []
  let at = -1
  const moveTo = (...starts: string[]): void => {
    const found = lines.findIndex((line, index) => index > at && starts.some((start) => line.startsWith(start)))
    if (found !== -1) at = found
  }
  for (const part of path.map(String)) {
    if (/^\d+$/.test(part)) {
      for (let skipped = 0; skipped < Number(part); skipped++) moveTo(`[[${names.join('.')}]]`)
    } else {
      names.push(part)
      moveTo(`[${names.join('.')}]`, `[[${names.join('.')}]]`, `${part}=`)
    }
  }
  return at === -1 ? {} : { line: at + 1, column: 1 }
}
