import type { SessionEnd } from '../contracts/harness.ts'
import type { JsonObject } from '../contracts/json.ts'
import { asObjects } from '../input/json.ts'

/**
 * Follows whether an agent ever gets a reply that it can use. That decides nothing for one trial, where it may be the
 * agent's own failure. An arm that never does is a broken set-up.
 */
export class Contact {
  #isMade = false
  #hasBegun = false
  #hasReply = false
  #lastRefusal: string | null = null

  /** An agent that sends a reply back as history has read it. */
  noteRequest(body: JsonObject): void {
    if (this.#isMade || !this.#hasBegun) return
    this.#isMade =
      Boolean(body.previous_response_id) ||
      asObjects(body.messages ?? body.input ?? body.contents).some(
        ({ role, type }) => role === 'assistant' || role === 'model' || type === 'function_call',
      )
  }

  /** The model has answered, in whole or in part. */
  noteReply(finished: boolean): void {
    this.#hasBegun = true
    this.#hasReply ||= finished
  }

  /** The model was reached, and turned down this one prompt as too long or not allowed. */
  noteBadPrompt(): void {
    this.#isMade = true
  }

  noteRefusal(message: string): void {
    this.#lastRefusal = message
  }

  /** Takes a session's end as its harness told it. Says why no reply has been of use so far, or null if one has. */
  problemAfter(end: SessionEnd, wasStopped: boolean): string | null {
    const endedWell = end.completion !== null && !end.providerError
    this.#isMade ||= wasStopped ? this.#hasBegun : this.#hasReply && endedWell
    if (this.#isMade) return null
    const refusal = this.#lastRefusal && `its last refusal was: ${this.#lastRefusal}`
    if (!this.#hasBegun) return refusal ?? 'it made no model call that was answered'
    return `it gave up on the first reply that it got${refusal ? `, and ${refusal}` : ''}`
  }
}
