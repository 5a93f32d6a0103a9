import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Harness } from '../contracts/harness.ts'
import type { Box } from '../contracts/isolation.ts'
import { THINKING_LEVELS } from '../contracts/providers.ts'
import type { McpServer } from '../contracts/task.ts'
import { runAgentProgram } from '../environments/agent-program.ts'
import { findProgram } from './program.ts'

export const command: Harness = {
  stateless: true,
  statesCost: false,
  mcpTransports: () => ['stdio', 'http', 'sse'],
  // The program finds it in $AEC_THINKING.
  thinkingLevels: () => THINKING_LEVELS,
  preflight: async (agent) => findProgram(agent),
  act: (agent, session, box, context) =>
    runAgentProgram(agent.installation.command, session, box, context, offerServers(session.scene.mcpServers, box)),
}

/** Writes the servers in the form that most MCP clients read, and gives the variable that names the file. */
function offerServers(servers: McpServer[], box: Box): Record<string, string> {
  if (servers.length === 0) return {}
  const settingsOf = (server: McpServer): object =>
    'url' in server
      ? { type: server.transport, url: server.url, headers: server.headers }
      : { type: 'stdio', command: server.command[0], args: server.command.slice(1), env: server.env }
  const mcpServers = Object.fromEntries(servers.map((server) => [server.name, settingsOf(server)]))
  const file = join(box.home, '.aec', 'mcp.json')
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, JSON.stringify({ mcpServers }))
  return { AEC_MCP_CONFIG: box.path(file) }
}
