import type { JsonObject } from '../../contracts/json.ts'
import { asObject } from '../../input/json.ts'

/** Harbor's keys that change a trial and that we cannot honour, each with the values that ask for nothing. */
const UNHONOURED: Record<string, { feature: string; harmless?: unknown[] }> = {
  steps: { feature: 'a multi-step task' },
  'agent.user': { feature: 'another user', harmless: ['root', 0] },
  'verifier.user': { feature: 'another user', harmless: ['root', 0] },
  'verifier.environment_mode': { feature: 'a separate verifier', harmless: ['shared'] },
  'verifier.environment': { feature: 'a separate verifier' },
  'verifier.collect': { feature: 'collect hooks' },
  'environment.mcp_servers': { feature: "the task's MCP servers" },
  'environment.skills_dir': { feature: "the task's own skills" },
  'environment.healthcheck': { feature: 'a health check of the environment' },
  'environment.gpus': { feature: 'GPUs', harmless: [0] },
  'environment.tpu': { feature: 'a TPU' },
  'environment.os': { feature: 'another system', harmless: ['linux'] },
}

/** Names each key of a `task.toml` that asks for what we cannot give. Null if there is none. */
export function unhonouredKeys(table: JsonObject): string | null {
  const found = Object.entries(UNHONOURED).filter(([key, { harmless = [] }]) => {
    const value = key.split('.').reduce<unknown>((part, name) => asObject(part)[name], table)
    return value !== undefined && !harmless.includes(value) && !(Array.isArray(value) && value.length === 0)
  })
  if (found.length === 0) return null
  return `its task.toml asks for what this release cannot give: ${found.map(([key, { feature }]) => `"${key}" (${feature})`).join(', ')}`
}

/** Whether a `task.toml` forbids all network to its agent, or to its verifier. */
export function bansNetwork(table: JsonObject, phase: 'agent' | 'verifier'): boolean {
  const environment = asObject(table.environment)
  const mode = asObject(table[phase]).network_mode ?? environment.network_mode
  return mode === undefined ? environment.allow_internet === false : mode === 'no-network'
}
