import type { NewSessionRequest, PromptResponse, SessionUpdate } from '@agentclientprotocol/sdk'
import { REPORT_KEY, type Report } from '../contracts/built-in-agent.ts'
import { McpServers } from './mcp.ts'
import { Memory } from './memory.ts'
import type { Endpoint } from './model/endpoint.ts'
import { refine } from './refine.ts'
import { Session } from './session.ts'
import type { Settings } from './settings.ts'
import type { Tree } from './tree.ts'

const NO_TOKENS = { inputTokens: 0, outputTokens: 0, cachedReadTokens: 0, cachedWriteTokens: 0 }

export interface AgentSetup {
  endpoint: Endpoint
  settings: Settings
  state: string
  /** The root's id, if the client wants every session's trajectory. */
  trace: string | undefined
}

/** One ACP session: a root that lasts from prompt to prompt, and what the client is told of it. */
export class Conversation {
  readonly #tree: Tree
  readonly #root: Session
  #turn: Promise<PromptResponse> | null = null
  /** Null once a provider has left a call's usage unstated. */
  #tokens: typeof NO_TOKENS | null = null

  constructor(setup: AgentSetup, request: NewSessionRequest, folder: string, send: (update: SessionUpdate) => void) {
    const { endpoint, settings, state, trace } = setup
    const rootId = trace ?? 'root'
    this.#tree = {
      endpoint,
      settings,
      folder,
      cwd: request.cwd,
      memory: new Memory(state, settings.refinement === 'candidate'),
      mcp: new McpServers(request),
      used: { turns: 0, tokens: 0, since: 0 },
      spend: ({ input_tokens, output_tokens, cache_read_tokens, cache_write_tokens }) => {
        const parts = [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens]
        this.#tree.used.turns++
        this.#tree.used.tokens += parts.reduce<number>((sum, part) => sum + (part ?? 0), 0)
        if (input_tokens === null || output_tokens === null) this.#tokens = null
        if (!this.#tokens) return
        this.#tokens.inputTokens += input_tokens ?? 0
        this.#tokens.outputTokens += output_tokens ?? 0
        this.#tokens.cachedReadTokens += cache_read_tokens ?? 0
        this.#tokens.cachedWriteTokens += cache_write_tokens ?? 0
      },
      report: (report) => {
        const update = trace ? traced(report) : report.session_id === rootId && shown(report)
        if (update) send(update)
      },
      say: (role, text) => {
        const sessionUpdate = role === 'assistant' ? 'agent_message_chunk' : 'agent_thought_chunk'
        send({ sessionUpdate, content: { type: 'text', text } })
      },
    }
    this.#root = new Session(this.#tree, rootId, null)
  }

  /** A prompt that comes during a turn joins it, and gets the same reply. */
  async prompt(text: string): Promise<PromptResponse> {
    if (this.#root.signal.aborted) await this.#turn?.catch(() => {})
    this.#root.hear(text)
    this.#turn ??= this.#work().finally(() => {
      this.#turn = null
    })
    return this.#turn
  }

  cancel(): void {
    this.#root.cancel()
  }

  async close(): Promise<void> {
    this.#root.close()
    await Promise.allSettled([this.#turn, this.#tree.mcp.close()])
  }

  async #work(): Promise<PromptResponse> {
    const { features, refinement } = this.#tree.settings
    this.#tree.used = { turns: 0, tokens: 0, since: Date.now() }
    this.#tokens = { ...NO_TOKENS }
    let stopReason = await this.#root.work()
    if (features.memory && refinement === 'discover' && stopReason === 'end_turn') {
      // The task is done either way, and `refine` has recorded its own failure.
      await refine(this.#root, null, '').catch(() => {})
      if (this.#root.signal.aborted) stopReason = 'cancelled'
    }
    const tokens = this.#tokens
    return { stopReason, ...(tokens && { usage: { ...tokens, totalTokens: this.#tree.used.tokens } }) }
  }
}

function traced(report: Report): SessionUpdate {
  return { sessionUpdate: 'session_info_update', _meta: { [REPORT_KEY]: report } }
}

function shown(report: Report): SessionUpdate | null {
  if (report.role === 'tool_call') {
    const { tool_call_id: toolCallId, tool_name: title, arguments: rawInput } = report
    return { sessionUpdate: 'tool_call', toolCallId, title, kind: 'execute', status: 'in_progress', rawInput }
  }
  if (report.role !== 'tool_result') return null
  return {
    sessionUpdate: 'tool_call_update',
    toolCallId: report.tool_call_id,
    status: report.is_error ? 'failed' : 'completed',
    content: [{ type: 'content', content: { type: 'text', text: report.content } }],
  }
}
