import type { Box } from '../contracts/isolation.ts'
import type { Agent } from '../contracts/plan.ts'
import type { Scene } from '../contracts/task.ts'
import { fillInSecrets } from './declared-env.ts'

/** A scene with the agent's own MCP servers added, as its box knows them. */
export function withAgentsServers(scene: Scene, { mcpServers = [], secrets }: Agent, box: Box): Scene {
  // A world's policy knows its scene by identity.
  if (mcpServers.length === 0) return scene
  const filled = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fillInSecrets(value, secrets)]))
  const own = mcpServers.map((server) =>
    'url' in server
      ? { ...server, headers: filled(server.headers) }
      : { ...server, command: box.command?.(server.command) ?? server.command, env: filled(server.env) },
  )
  return { ...scene, mcpServers: [...scene.mcpServers, ...own] }
}
