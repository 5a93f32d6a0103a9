import type { Report } from '../contracts/built-in-agent.ts'
import type { Spend } from '../contracts/record.ts'
import type { McpServers } from './mcp.ts'
import type { Memory } from './memory.ts'
import type { Endpoint } from './model/endpoint.ts'
import type { Settings } from './settings.ts'

/** What a root session and all its descendants share. */
export interface Tree {
  endpoint: Endpoint
  settings: Settings
  cwd: string
  /** Holds each session's history, and the output of its REPL. */
  folder: string
  memory: Memory
  mcp: McpServers
  /** Of the current prompt. */
  used: { turns: number; tokens: number; since: number }
  spend(usage: Spend): void
  report(report: Report): void
  /** The root's words, as they come. */
  say(role: 'assistant' | 'reasoning', text: string): void
}
