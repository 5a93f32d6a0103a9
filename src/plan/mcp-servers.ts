// The MCP servers that a suite gives to an agent or a treatment.

import type { McpServerConfig } from '../contracts/agent-schema.ts'
import type { Harness, Installation } from '../contracts/harness.ts'
import type { Agent, AgentSettings } from '../contracts/plan.ts'
import type { McpServer } from '../contracts/task.ts'
import { secretsNeededBy } from '../environments/declared-env.ts'
import { findProgram } from '../harnesses/program.ts'
import { ConfigError } from '../input/errors.ts'
import type { KeyPath } from '../input/validate.ts'
import { splitWords } from '../tasks/package/compose/words.ts'
import { resolveCommand } from './command.ts'
import type { SuitePlanning } from './planning.ts'

type Installed = Omit<Agent, 'digest' | 'pins' | 'ownFiles' | 'bounds'>

interface Planned extends Pick<Installation, 'programs' | 'files'> {
  server: McpServer
  /** What the agent is granted so as to reach it. */
  network: string[]
}

/** The agent with its own servers and its treatment's, which win by name. Their files count as the agent's. */
export async function withMcpServers(
  agent: Installed,
  harness: Harness,
  treatment: string,
  planning: SuitePlanning,
): Promise<Installed> {
  const { config, folderOf } = planning.declaration
  const declared = { ...config.agents?.[agent.name]?.mcp_servers, ...planning.treatments[treatment]?.mcp_servers }
  const planned: Planned[] = []
  for (const [name, settings] of harness.free ? [] : Object.entries(declared)) {
    const isTreatments = Object.hasOwn(planning.treatments[treatment]?.mcp_servers ?? {}, name)
    const [key, owner] = isTreatments ? (['treatments', treatment] as const) : (['agents', agent.name] as const)
    const path = [key, owner, 'mcp_servers', name]
    await planning.check(path, () => {
      const one = planServer(name, settings, { ...agent, folder: folderOf(key) }, path, planning)
      requireFit(one.server, agent, harness, planning)
      planned.push(one)
    })
  }
  if (planned.length === 0) return agent
  const { installation } = agent
  const withOthers = (own: string[], key: 'programs' | 'files' | 'network'): string[] => [
    ...new Set([...own, ...planned.flatMap((one) => one[key])]),
  ]
  return {
    ...agent,
    mcpServers: planned.map(({ server }) => server),
    network: withOthers(agent.network, 'network'),
    installation: {
      ...installation,
      programs: withOthers(installation.programs, 'programs'),
      files: withOthers(installation.files, 'files'),
    },
  }
}

function planServer(
  name: string,
  settings: McpServerConfig,
  agent: AgentSettings,
  path: KeyPath,
  planning: SuitePlanning,
): Planned {
  const { command, env = {}, url, headers = {}, transport = 'http' } = settings
  if (name === 'world') throw new ConfigError('"world" is the name of a world\'s own server. Choose another')
  if ((command === undefined) === (url === undefined))
    throw new ConfigError('an MCP server needs either "command" or "url"')
  const misplaced = (url ? (['env'] as const) : (['headers', 'transport'] as const)).find((key) => settings[key])
  if (misplaced) throw new ConfigError(`"${misplaced}" does not go with "${url ? 'url' : 'command'}"`)
  if (url) {
    if (!URL.canParse(url)) throw new ConfigError(`"${url}" is no URL`)
    const { hostname, port, protocol } = new URL(url)
    const network = [`${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`]
    return { server: { name, transport, url, headers }, programs: [], files: [], network }
  }
  const words = typeof command === 'string' ? splitWords(command) : (command ?? [])
  const found = findProgram({ ...agent, command: resolveCommand(words, agent.folder, [...path, 'command'], planning) })
  const variables = Object.fromEntries(Object.entries(env).map(([key, value]) => [key, String(value)]))
  return { ...found, server: { name, command: found.command, env: variables }, network: [] }
}

function requireFit(server: McpServer, agent: Installed, harness: Harness, planning: SuitePlanning): void {
  const transport = 'url' in server ? server.transport : 'stdio'
  const taken = harness.mcpTransports?.(agent) ?? []
  if (!taken.includes(transport)) {
    const can = taken.length > 0 ? `takes only ${taken.join(' and ')}, and not ${transport}` : 'takes none'
    throw new ConfigError(`the agent "${agent.name}" cannot have "mcp_servers": its "${agent.harness}" harness ${can}`)
  }
  const values = Object.values('url' in server ? server.headers : server.env)
  const [lacking] = values.flatMap((value) => secretsNeededBy(value, agent.secrets))
  if (lacking)
    throw new ConfigError(`the server needs ${lacking}, which the agent "${agent.name}" lacks in its "secrets"`)
  if (values.some((value) => [...planning.secretValues].some((secret) => value.includes(secret))))
    throw new ConfigError(
      `"mcp_servers" is recorded, and this one holds a secret. Write \${NAME}, and name it in "secrets".`,
    )
}
