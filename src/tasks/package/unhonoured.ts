import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { asObject } from '../../input/json.ts'
import type { TaskTable } from './task-schema.ts'

/** A key that is not honoured everywhere. */
interface Limit {
  where: 'image' | 'never'
  feature: string
  /** The values that ask for nothing, as text in lower case. */
  harmless?: string[]
}

type Support = Record<string, Limit | 'everywhere'>

const USER: Limit = { where: 'image', feature: 'another user', harmless: ['root', '0'] }
const HEALTH_CHECK = everywhere('command interval_sec timeout_sec start_period_sec start_interval_sec retries')

const ENVIRONMENT: Support = {
  ...everywhere('network_mode allowed_hosts allow_internet env workdir cpus memory_mb storage_mb memory storage'),
  // "environment: host" sets the image aside, and so all that concerns its build.
  ...everywhere('docker_image build_timeout_sec'),
  healthcheck: { where: 'image', feature: 'a health check of the environment' },
  ...below('healthcheck', HEALTH_CHECK),
  skills_dir: { where: 'image', feature: "the task's own skills" },
  mcp_servers: 'everywhere',
  ...below('mcp_servers', everywhere('name transport url command args headers')),
  os: { where: 'never', feature: 'another system', harmless: ['linux'] },
  gpus: { where: 'never', feature: 'GPUs', harmless: ['0'] },
  // It only chooses among the GPUs that "gpus" asks for.
  gpu_types: 'everywhere',
  tpu: { where: 'never', feature: 'a TPU' },
  ...below('tpu', everywhere('type topology')),
}

const PHASES: Support = {
  ...everywhere('agent verifier artifacts'),
  ...below('agent', { ...everywhere('timeout_sec network_mode allowed_hosts'), user: USER }),
  ...below('verifier', {
    ...everywhere('timeout_sec network_mode allowed_hosts env'),
    user: USER,
    environment_mode: { where: 'image', feature: 'a separate verifier', harmless: ['shared'] },
    environment: { where: 'image', feature: 'a separate verifier' },
    // No agent runs there, so Harbor has no use for its skills either.
    ...below('environment', { ...ENVIRONMENT, skills_dir: 'everywhere' }),
    collect: { where: 'image', feature: 'collect hooks' },
    ...below('collect', everywhere('command service timeout_sec user')),
  }),
  // On the host, all that an agent can write is kept in any case.
  ...below('artifacts', {
    ...everywhere('source destination exclude'),
    service: { where: 'image', feature: "a sidecar's files", harmless: ['main'] },
  }),
}

/** Where each key of Harbor's task model is honoured. A key holds only where the table that it lies in does. */
export const SUPPORT: Support = {
  // These describe a task, and change no trial.
  ...everywhere('schema_version version source metadata task'),
  ...below('task', everywhere('name version description keywords authors authors.name authors.email')),
  ...everywhere('environment solution solution.env multi_step_reward_strategy'),
  ...below('environment', ENVIRONMENT),
  ...PHASES,
  steps: 'everywhere',
  ...below('steps', { ...everywhere('name min_reward healthcheck'), ...below('healthcheck', HEALTH_CHECK), ...PHASES }),
}

/** Names each key of a `task.toml` that asks for what this kind of environment cannot give. Null if there is none. */
export function unhonouredKeys(table: TaskTable, kind: 'host' | 'image'): string | null {
  const found = new Map<string, Limit>()
  for (const [key, limit] of Object.entries(SUPPORT)) {
    if (limit === 'everywhere' || limit.where === kind) continue
    if ([...found.keys()].some((above) => key.startsWith(`${above}.`))) continue
    const isHarmless = (value: unknown): boolean =>
      typeof value !== 'object' && Boolean(limit.harmless?.includes(String(value).toLowerCase()))
    if (!valuesAt(table, key).every(isHarmless)) found.set(key, limit)
  }
  const listed = (where: Limit['where'], lead: string): string[] => {
    const keys = [...found].flatMap(([key, limit]) => (limit.where === where ? `"${key}" (${limit.feature})` : []))
    return keys.length > 0 ? [`${lead}: ${keys.join(', ')}`] : []
  }
  const parts = [...listed('never', 'what cannot be given'), ...listed('image', 'what only "environment: image" gives')]
  return parts.length > 0 ? `its task.toml asks for ${parts.join(', and for ')}` : null
}

/** Harbor loads a `trajectory.json` into the agent, as its earlier conversation. No harness here can take one. */
export function unhonouredFiles(folder: string, { steps = [] }: TaskTable): string | null {
  const file = ['', ...steps.map(({ name }) => `steps/${name}/`)]
    .map((place) => `${place}trajectory.json`)
    .find((path) => existsSync(join(folder, path)))
  return file ? `it has a "${file}", an earlier conversation that cannot be loaded into the agent` : null
}

/** Through every entry of each list on the way. */
function valuesAt(table: TaskTable, key: string): unknown[] {
  return key.split('.').reduce<unknown[]>((parts, name) => parts.flatMap((part) => asObject(part)[name] ?? []), [table])
}

function everywhere(keys: string): Support {
  return Object.fromEntries(keys.split(' ').map((key) => [key, 'everywhere']))
}

function below(table: string, keys: Support): Support {
  return Object.fromEntries(Object.entries(keys).map(([key, support]) => [`${table}.${key}`, support]))
}
