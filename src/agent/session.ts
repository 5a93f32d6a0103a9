import { setMaxListeners } from 'node:events'
import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import type { StopReason } from '@agentclientprotocol/sdk'
import type { Report } from '../contracts/built-in-agent.ts'
import type { WithoutSession } from '../contracts/trajectory.ts'
import { Context } from './context.ts'
import { Family } from './family.ts'
import { Horizon } from './horizon.ts'
import { Inbox, type Message } from './inbox.ts'
import { preview } from './preview.ts'
import { Repl } from './repl/repl.ts'
import { runTools } from './tools.ts'
import type { Tree } from './tree.ts'

export interface Origin {
  parent: Session
  callId: string | null
  name?: string
  /** The text of a subagent spec. */
  role?: string
}

/** One agent, root or child: its context, its REPL, its queue, and the loop that drives them. */
export class Session {
  readonly tree: Tree
  readonly id: string
  readonly origin: Origin | null
  readonly depth: number
  readonly historyFile: string
  readonly inbox: Inbox = new Inbox()
  readonly family: Family = new Family(this)
  readonly context: Context = new Context(this)
  readonly repl: Repl = new Repl(this)
  readonly horizon: Horizon
  /** The tool call that is running. */
  callId: string | null = null
  answer = ''
  /** False between a root's prompts, when no one would wait for a child. */
  working = false
  #stop = new AbortController()

  constructor(tree: Tree, id: string, origin: Origin | null) {
    this.tree = tree
    this.id = id
    this.origin = origin
    this.depth = origin ? origin.parent.depth + 1 : 0
    this.historyFile = join(tree.folder, `${id}.jsonl`)
    this.horizon = new Horizon(this)
    const links = { parent_session_id: origin?.parent.id ?? null, parent_tool_call_id: origin?.callId ?? null }
    this.record({ role: 'session', ...links, name: origin?.name })
  }

  get signal(): AbortSignal {
    return this.#stop.signal
  }

  newChild(id: string, origin: Omit<Origin, 'parent'>): Session {
    return new Session(this.tree, id, { ...origin, parent: this })
  }

  /** Writes a line of the history, and tells the client. */
  record(line: WithoutSession<Report>): void {
    const report = { session_id: this.id, timestamp: new Date().toISOString(), ...line }
    this.tree.report(report)
    appendFileSync(this.historyFile, `${JSON.stringify(report)}\n`)
  }

  /** Queues a task, or a person's further words. */
  hear(text: string): void {
    this.record({ role: 'user', content: text })
    this.inbox.put({ from: null, kind: 'message', text })
  }

  /** Works until the model has answered and no descendant is left. */
  async work(): Promise<StopReason> {
    this.#stop = new AbortController()
    setMaxListeners(0, this.signal)
    this.horizon.begin()
    this.working = true
    try {
      return await this.#loop()
    } catch (error) {
      if (this.signal.aborted) return 'cancelled'
      throw error
    } finally {
      this.working = false
      await this.family.cancel()
    }
  }

  cancel(): void {
    this.#stop.abort()
  }

  close(): void {
    this.cancel()
    this.repl.stop()
  }

  async #loop(): Promise<StopReason> {
    for (;;) {
      this.signal.throwIfAborted()
      if (this.horizon.spent) return 'max_turn_requests'
      for (const message of this.inbox.take()) this.context.add(this.#word(message), message.from === null)
      const reply = await this.context.next()
      if (reply.toolCalls.length > 0) {
        this.context.addResults(await runTools(this, reply.toolCalls))
        continue
      }
      this.answer = reply.text
      const stop = await this.horizon.afterAnswer(reply.finishReason)
      if (stop) return stop
    }
  }

  #word({ from, kind, text }: Message): string {
    if (from === null) return text
    const { preview_chars, features } = this.tree.settings
    const whole = features.repl ? 'history.search() finds the whole' : `the whole is in ${this.historyFile}`
    return `[${kind} from ${from}]\n${preview(text, preview_chars, whole)}`
  }
}
