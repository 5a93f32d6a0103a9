import type { Box } from '../contracts/isolation.ts'
import type { Agent } from '../contracts/plan.ts'
import type { McpServer, Scene } from '../contracts/task.ts'
import { fillInSecrets } from './declared-env.ts'

/** A scene with the agent's own MCP servers added. */
export function withAgentsServers(scene: Scene, { mcpServers = [], secrets }: Agent, box: Box): Scene {
  // A world's policy knows its scene by identity.
  if (mcpServers.length === 0) return scene
  return { ...scene, mcpServers: [...scene.mcpServers, ...mcpServers.map((server) => inBox(server, secrets, box))] }
}

/** One of an agent's servers as its box knows it, with the secrets that it names. */
export function inBox<Server extends McpServer>(server: Server, secrets: string[], box: Box): Server {
  const filled = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fillInSecrets(value, secrets)]))
  return 'url' in server
    ? { ...server, headers: filled(server.headers) }
    : { ...server, command: box.command?.(server.command) ?? server.command, env: filled(server.env) }
}
