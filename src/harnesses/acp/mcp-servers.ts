import type { McpServer as AcpServer } from '@agentclientprotocol/sdk'
import type { JsonObject } from '../../contracts/json.ts'
import type { McpServer } from '../../contracts/task.ts'
import { asObject } from '../../input/json.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'

/** The servers for `session/new`. Every ACP agent takes stdio, and says in its `hello` what else it takes. */
export function offerServers(servers: McpServer[], hello: JsonObject): AcpServer[] {
  const declared = asObject(asObject(hello.agentCapabilities).mcpCapabilities)
  return servers.map((server) => {
    const { name } = server
    if (!('url' in server)) {
      const [command = '', ...args] = server.command
      return { name, command, args, env: pairsOf(server.env) }
    }
    const { transport: type, url, headers } = server
    if (declared[type]) return { type, name, url, headers: pairsOf(headers) }
    const cause = `the agent's "mcpCapabilities" lack ${type}`
    throw new InvalidTrial(
      'task_refused',
      `"mcp_servers", or the task's "environment.mcp_servers", has "${name}", and ${cause}`,
    )
  })
}

function pairsOf(values: Record<string, string>): { name: string; value: string }[] {
  return Object.entries(values).map(([name, value]) => ({ name, value }))
}
