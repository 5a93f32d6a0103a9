import type { McpServer, TaskContext } from '../../contracts/task.ts'
import type { DeclaredMcpServer } from '../../contracts/task-toml.ts'
import { fillInSecrets } from '../../environments/declared-env.ts'

/** A server as the agent gets it. A client hands few of its own variables on, so a command gets the task's `env`. */
export function mcpServerFor(
  server: DeclaredMcpServer,
  env: Record<string, string>,
  { environment, secrets }: TaskContext,
): McpServer {
  if (server.transport === 'stdio')
    return { name: server.name, command: server.command.map((word) => environment.relocate(word)), env }
  const headers = Object.entries(server.headers).map(([name, value]) => [name, fillInSecrets(value, secrets)])
  return { ...server, headers: Object.fromEntries(headers) }
}
