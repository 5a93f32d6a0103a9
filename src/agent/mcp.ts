import type { McpServerStdio, NewSessionRequest } from '@agentclientprotocol/sdk'
import type { Client } from '@modelcontextprotocol/client'
import type { JsonObject } from '../contracts/json.ts'
import { version } from '../input/own-package.ts'

const CALL_MS = 600_000

/** The stdio MCP servers that the client offered. Each starts at its first use. */
export class McpServers {
  readonly #cwd: string
  readonly #offered: McpServerStdio[]
  readonly #clients = new Map<string, Promise<Client>>()

  constructor({ cwd, mcpServers }: NewSessionRequest) {
    this.#cwd = cwd
    this.#offered = mcpServers.filter((server): server is McpServerStdio => 'command' in server)
  }

  get names(): string[] {
    return this.#offered.map(({ name }) => name)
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

  async #connect({ name, command, args, env }: McpServerStdio): Promise<Client> {
    const { Client } = await import('@modelcontextprotocol/client')
    const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio')
    const client = new Client({ name: 'aec-agent', version })
    client.onclose = () => this.#clients.delete(name)
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]))
    await client.connect(new StdioClientTransport({ command, args, env: variables, cwd: this.#cwd }))
    return client
  }
}
