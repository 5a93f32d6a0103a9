import type { StopReason } from '@agentclientprotocol/sdk'
import type { FinishReason } from 'ai'
import { preview } from './preview.ts'
import type { Session } from './session.ts'
import { describeShell, runShell } from './shell.ts'

const GATE_SECONDS = 300
const BEAT = 'Check on your work. If there is nothing to do yet, end your turn.'
const STOPS: Partial<Record<FinishReason, StopReason>> = { length: 'max_tokens', 'content-filter': 'refusal' }

/** Decides what follows when the model ends its turn: waiting, a heartbeat, a continuation or the end. */
export class Horizon {
  readonly #session: Session
  goal: string | null = null
  /** Set by the model. Unlike the option, it keeps a session going that has no children to wait for. */
  heartbeat: { seconds: number; prompt?: string } | null = null
  #continuations = 0

  constructor(session: Session) {
    this.#session = session
  }

  /** True once autonomous mode's budget, which a root shares with its descendants, allows no further call. */
  get spent(): boolean {
    const { settings, used } = this.#session.tree
    const { max_turns = Infinity, max_tokens = Infinity, timeout = Infinity } = settings.autonomous ?? {}
    return used.turns >= max_turns || used.tokens >= max_tokens || Date.now() - used.since >= timeout * 1000
  }

  begin(): void {
    const { goal, autonomous } = this.#session.tree.settings
    this.#continuations = 0
    if (!this.#session.origin) this.goal ??= goal ?? (autonomous && !autonomous.gate ? 'Finish the task.' : null)
  }

  /** Gives the reason to stop, or null when the model has something new to read. */
  async afterAnswer(finish: FinishReason): Promise<StopReason | null> {
    const { inbox, family, repl, signal, tree } = this.#session
    if (inbox.size === 0 && family.running.length === 0) await repl.settle()
    while (inbox.size === 0 && (family.running.length > 0 || this.heartbeat)) {
      const waitsForChildren = family.running.length > 0
      if (await inbox.arrival(signal, this.heartbeat?.seconds ?? tree.settings.heartbeat)) continue
      const beat = `[heartbeat]\n${this.heartbeat?.prompt ?? BEAT}`
      return waitsForChildren ? this.#say(beat) : this.#continue(beat)
    }
    if (inbox.size > 0) return null
    const unmet = await this.#unmet()
    signal.throwIfAborted()
    if (unmet) return this.#continue(`[continue]\n${unmet}`)
    // A background task may have started a child while the gate ran.
    return inbox.size > 0 || family.running.length > 0 ? this.afterAnswer(finish) : (STOPS[finish] ?? 'end_turn')
  }

  /** Why an autonomous root cannot stop yet. */
  async #unmet(): Promise<string | null> {
    const { tree, origin, signal } = this.#session
    const { autonomous, preview_chars } = tree.settings
    if (origin || !autonomous) return null
    const { gate, gate_timeout: timeout = GATE_SECONDS } = autonomous
    if (!gate) return this.goal && `Your goal is still open: ${this.goal}\nGo on, and mark it complete once it is met.`
    const check = await runShell(gate, { cwd: tree.cwd, timeout, signal })
    if (check.code === 0) return null
    return `The end condition \`${gate}\` does not hold yet. Go on.\n${preview(describeShell(check), preview_chars)}`
  }

  #continue(text: string): StopReason | null {
    return this.#continuations++ < this.#session.tree.settings.max_continuations ? this.#say(text) : 'max_turn_requests'
  }

  #say(content: string): null {
    this.#session.record({ role: 'user', content })
    this.#session.context.add(content)
    return null
  }
}
