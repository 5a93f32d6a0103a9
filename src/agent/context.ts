import type { ModelMessage, ToolResultPart } from 'ai'
import { ask, ModelError } from './model/ask.ts'
import type { Reply } from './model/call.ts'
import { preview } from './preview.ts'
import { systemPrompt } from './prompt.ts'
import type { Session } from './session.ts'
import { toolsOf } from './tools.ts'

/** Low for prose, about right for code and JSON. It only bridges the gap since the provider last counted. */
const CHARS_PER_TOKEN = 3

const SUMMARISE = `You write the summary that replaces an agent's conversation when its context is compacted. The agent \
keeps its task, its variables and its files, and nothing else. Say what it has done and found, with exact figures, ids, \
paths and variable names; what failed; which children are at work; and what remains. Reply with the summary alone.`

/** What the model sees of a session, and its compaction. */
export class Context {
  readonly #session: Session
  #messages: ModelMessage[] = []
  /** What people, or the parent, asked for. It is never summarised away. */
  readonly #tasks: string[] = []
  #system = ''
  /** The size of the last call, and how many of the messages that covered. */
  #counted = { tokens: 0, messages: 0 }
  compactionAsked = false

  constructor(session: Session) {
    this.#session = session
  }

  add(content: string, isTask = false): void {
    if (isTask) this.#tasks.push(content)
    this.#messages.push({ role: 'user', content })
  }

  addResults(content: ToolResultPart[]): void {
    this.#messages.push({ role: 'tool', content })
  }

  clear(): void {
    this.#messages = []
    this.#counted = { tokens: 0, messages: 0 }
  }

  /** The model's next reply. The context is compacted first if it is full, or if the provider says so. */
  async next(): Promise<Reply> {
    const hasWork = this.#counted.messages > 0
    const tokens = this.#counted.tokens + estimate(this.#messages.slice(this.#counted.messages))
    if (hasWork && (this.compactionAsked || tokens >= this.#session.tree.settings.compact_at)) await this.#compact(1)
    try {
      return await this.#ask()
    } catch (error) {
      if (!(error instanceof ModelError && error.overlong && this.#counted.messages > 0)) throw error
      await this.#compact(0.5)
      return this.#ask()
    }
  }

  /** The conversation as plain text. */
  transcript(): string {
    const parts = this.#messages.flatMap(({ role, content }) =>
      typeof content === 'string'
        ? `[${role}]\n${content}`
        : content.flatMap((part) => {
            if (part.type === 'text') return `[${role}]\n${part.text}`
            if (part.type === 'tool-call')
              return `[${part.toolName} call ${part.toolCallId}]\n${JSON.stringify(part.input)}`
            return part.type === 'tool-result' && 'value' in part.output ? `[result]\n${part.output.value}` : []
          }),
    )
    return parts.join('\n\n')
  }

  async #ask(): Promise<Reply> {
    const session = this.#session
    const system = systemPrompt(session)
    if (system !== this.#system) session.record({ role: 'system', content: system })
    this.#system = system
    const onText = session.origin ? undefined : session.tree.say
    const reply = await ask(session, { system, messages: this.#messages, tools: toolsOf(session), onText })
    this.#messages.push(...reply.response.messages.flatMap(toSendBack))
    const { inputTokens, outputTokens = 0 } = reply.usage
    const tokens = inputTokens ? inputTokens + outputTokens : estimate([system, this.#messages])
    this.#counted = { tokens, messages: this.#messages.length }
    return reply
  }

  /** `share` is how much of the conversation the summary's own call has room for. */
  async #compact(share: number): Promise<void> {
    const session = this.#session
    const whole = this.transcript()
    const content = `Summarise this conversation.\n\n${preview(whole, whole.length * share)}`
    let summary: string
    try {
      summary = (await ask(session, { system: SUMMARISE, messages: [{ role: 'user', content }] }, 'compaction')).text
    } catch (error) {
      if (error instanceof ModelError && error.overlong && share > 0.2) return this.#compact(share / 2)
      throw error
    }
    const kept = session.tree.settings.features.repl
      ? `Your REPL is as it was, with these variables: ${session.repl.variables.join(', ') || 'none'}. \
history.search() finds anything said before.`
      : `All that was said before is in ${session.historyFile}.`
    const note = `[Your context was compacted. ${kept}]\n${summary}`
    session.record({ role: 'system', content: note })
    this.compactionAsked = false
    this.clear()
    this.add([...this.#tasks, note].join('\n\n'))
  }
}

/** The SDK adds results of its own for calls that it could not read, which `runTools` answers. Anthropic refuses blank text. */
function toSendBack(message: ModelMessage): ModelMessage[] {
  if (message.role !== 'assistant' || typeof message.content === 'string') return []
  const content = message.content.filter((part) => part.type !== 'text' || part.text.trim())
  return content.length > 0 ? [{ ...message, content }] : []
}

function estimate(value: unknown): number {
  return JSON.stringify(value).length / CHARS_PER_TOKEN
}
