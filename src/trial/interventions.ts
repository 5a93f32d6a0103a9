import type { Evidence, Inbox } from '../contracts/context.ts'
import type { HumanMessage, Intervention } from '../contracts/control.ts'

/** Stands in for the agent's session while that has not begun, or if its harness writes none. */
const HOST_SESSION = 'host'

/** Takes what a person does to one attempt, and keeps a record of it. */
export class Interventions implements Inbox {
  happened = false
  cancelled = false
  readonly #evidence: Evidence | null
  #listener: ((message: HumanMessage) => void) | null = null
  #catchUp: (() => void) | undefined
  #closed = false

  /** An attempt that only verifies gives no evidence, since the trajectory is an earlier attempt's. */
  constructor(evidence: Evidence | null) {
    this.#evidence = evidence
  }

  get listening(): boolean {
    return this.#listener !== null
  }

  listen(listener: ((message: HumanMessage) => void) | null, catchUp?: () => void): void {
    this.#listener = listener
    this.#catchUp = catchUp
  }

  take(intervention: Intervention): boolean {
    if (this.#closed || (intervention.kind === 'message' && !this.#listener)) return false
    this.#catchUp?.()
    this.happened = true
    this.cancelled ||= intervention.kind === 'cancel'
    const { kind, ...details } = intervention
    const evidence = this.#evidence
    const at = { session_id: evidence?.rootSession ?? HOST_SESSION, timestamp: new Date().toISOString() }
    if (evidence?.rootSession === null)
      evidence.trace({ ...at, role: 'session', parent_session_id: null, parent_tool_call_id: null })
    evidence?.trace({ ...at, role: 'host_control', control: `human_${kind}`, arguments: details })
    if (intervention.kind === 'message') this.#listener?.(intervention)
    return true
  }

  close(): void {
    this.#closed = true
  }
}
