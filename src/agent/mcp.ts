import type { McpServer, NewSessionRequest } from '@agentclientprotocol/sdk'
import type { Client, Transport } from '@modelcontextprotocol/client'
import type { JsonObject } from '../contracts/json.ts'
import { version } from '../input/own-package.ts'

const CALL_MS = 600_000

type Offered = Extract<McpServer, { command: string } | { url: string }>

/** The MCP servers that the client offered. Each starts at its first use. */
export class McpServers {
  readonly #cwd: string
  readonly #offered: Offered[]
  readonly #clients = new Map<string, Promise<Client>>()

  constructor({ cwd, mcpServers }: NewSessionRequest) {
    this.#cwd = cwd
    this.#offered = mcpServers.filter((server): server is Offered => 'command' in server || 'url' in server)
  }

  get names(): string[] {
    return this.#offered.map(({ name }) => name)
  }

  /** A task may have a server of its own by the same name. */
  get hasWorld(): boolean {
    const world = this.#offered.find(({ name }) => name === 'world')
    return world !== undefined && 'env' in world && 'AEC_BENCH_WORLD_ACTOR_SOCKET' in byName(world.env)
  }

  async tools(server: string): Promise<unknown> {
    return (await (await this.#client(server)).listTools()).tools
  }

  /** The tool's text. A tool's own failure is thrown. */
  async call(server: string, name: string, input: JsonObject): Promise<string> {
    const client = await this.#client(server)
    const { content, isError } = await client.callTool({ name, arguments: input }, { timeout: CALL_MS })
    const text = content.map((part) => (part.type === 'text' ? part.text : JSON.stringify(part))).join('\n')
    if (isError) throw new Error(text)
    return text
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#clients.values()].map(async (client) => (await client).close()))
  }

  #client(name: string): Promise<Client> {
    const server = this.#offered.find((offered) => offered.name === name)
    if (!server) throw new Error(`there is no MCP server "${name}"`)
    const client = this.#clients.get(name) ?? this.#connect(server)
    this.#clients.set(name, client)
    return client
  }

  async #connect(server: Offered): Promise<Client> {
    const { Client } = await import('@modelcontextprotocol/client')
    const client = new Client({ name: 'aec-agent', version })
    client.onclose = () => this.#clients.delete(server.name)
    try {
      await client.connect(await this.#transportTo(server))
    } catch (error) {
      // A server that is still starting may answer the next call.
      this.#clients.delete(server.name)
      await client.close()
      throw error
    }
    return client
  }

  async #transportTo(server: Offered): Promise<Transport> {
    if ('command' in server) {
      const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio')
      const env = { ...(process.env as Record<string, string>), ...byName(server.env) }
      return new StdioClientTransport({ command: server.command, args: server.args, env, cwd: this.#cwd })
    }
    const { SSEClientTransport, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client')
    const Remote = server.type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport
    return new Remote(new URL(server.url), { requestInit: { headers: byName(server.headers) } })
  }
}

function byName(pairs: { name: string; value: string }[]): Record<string, string> {
  return Object.fromEntries(pairs.map(({ name, value }) => [name, value]))
}
