// What a task asks of the agent that runs it.
import type { Harness } from '../contracts/harness.ts'
import type { Agent, TaskSetup } from '../contracts/plan.ts'
import type { Task } from '../contracts/task.ts'
import type { DeclaredMcpServer } from '../contracts/task-toml.ts'
import { secretsNeededBy } from '../environments/declared-env.ts'
import { isListed } from '../environments/network/hosts.ts'
import { mayBePublic } from '../environments/network/routes.ts'
import { toolName } from '../gateway/hosted-tools.ts'

/** The providers' tools that cannot reach the web. One that a provider adds later may well. */
const OFF_THE_WEB = /^(code_execution|code_interpreter|file_search|image_generation|advisor|tool_search\w*)$/

/** Why this agent cannot take the task, if so. */
export function refusalFor(setup: TaskSetup, agent: Agent, harness: Harness): string | null {
  const whose = `the "${agent.harness}" harness of the agent "${agent.name}"`
  if (harness.noProcess && setup.task.kind === 'world')
    return `it is a world, and ${whose} has no tools to play it with`
  if (setup.user && !harness.converses && !harness.free)
    return `it has a "user", and ${whose} cannot hold a conversation`
  return mcpRefusal(setup, agent, harness)
}

/** True if nothing in a trial of this task and harness has any use for files or programs. */
export function isTextOnly(setup: TaskSetup, { noProcess, free }: Harness): boolean {
  return Boolean(setup.isTextOnly && (noProcess || free))
}

/** Why this agent cannot be given the task's MCP servers, if so. A solution needs none. */
function mcpRefusal({ task, environment }: TaskSetup, agent: Agent, harness: Harness): string | null {
  if (harness.free || !task.mcpServers?.length) return null
  const transports = harness.mcpTransports?.(agent) ?? []
  const faultOf = (server: DeclaredMcpServer): string | null => {
    if (agent.mcpServers?.some(({ name }) => name === server.name)) return 'has one of that name in its "mcp_servers"'
    if (!transports.includes(server.transport)) return `cannot take a server over ${server.transport}`
    if (server.transport === 'stdio') return null
    const [secret] = Object.values(server.headers).flatMap((value) => secretsNeededBy(value, agent.secrets))
    if (secret) return `lacks ${secret}, for a header, in its "secrets"`
    if (canReach(server.url, [...(environment.hosts ?? []), ...agent.network], task)) return null
    const other = environment.kind === 'host' ? 'run the task in its image' : 'set "internet: true"'
    return `cannot reach ${server.url}. List that under "network", or ${other}`
  }
  for (const server of task.mcpServers) {
    const fault = faultOf(server)
    if (fault) return `its "environment.mcp_servers" has "${server.name}", and the agent "${agent.name}" ${fault}`
  }
  return null
}

/** The agent without the hosted tools that would take it round the task's network policy. */
export function withinPolicy(agent: Agent, { restrictsWeb }: Task): Agent {
  const { hosted_tools: allowed } = agent.allow
  const hosted_tools = allowed.filter((name) => !restrictsWeb || OFF_THE_WEB.test(toolName(name)))
  return hosted_tools.length === allowed.length ? agent : { ...agent, allow: { ...agent.allow, hosted_tools } }
}

function canReach(url: string, network: string[], { internet = [] }: Task): boolean {
  const { hostname, port, protocol } = new URL(url)
  const address = { host: hostname, port: Number(port || (protocol === 'https:' ? 443 : 80)) }
  return isListed(network, address) || mayBePublic(internet, address)
}
