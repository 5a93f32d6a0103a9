import type { CallTiming } from '../contracts/replay.ts'
import { awakeNow, runnerTime } from '../environments/clock/runner-time.ts'
import type { ModelRequest } from './admission.ts'
import type { Failure } from './causes.ts'

/** A silence is out of the ordinary when it is this many times as long as the slowest answered call. */
const FAR_LONGER = 4
/** Below the 5 minutes after which Node's fetch and several agents leave a call. */
const LONG_MS = 240_000
/** Until its first answer, no code of the model's has run to make a call slow, so the provider gets less time. */
const FIRST_CALL_MS = { opensAtOnce: 15_000, other: 60_000 }

/** Times one call: how long it took, and how long the provider sent nothing. A pause of the runner is neither. */
export class CallTimer implements CallTiming {
  readonly #started = awakeNow()
  #since: number | null = this.#started
  #delayedBefore = runnerTime().delayedMs
  #longest = 0

  get elapsedMs(): number {
    return awakeNow() - this.#started
  }

  /** The silence up to now. */
  get silentMs(): number {
    return this.#since === null ? 0 : awakeNow() - this.#since
  }

  /** A busy runner is late to hear a provider that was on time, so its own delay is taken off. */
  get longestSilenceMs(): number {
    const { silentMs } = this
    return Math.max(this.#longest, silentMs - (runnerTime().delayedMs - this.#delayedBefore))
  }

  /** The provider has sent something. */
  heard(): void {
    this.#longest = this.longestSilenceMs
    this.#since = awakeNow()
    this.#delayedBefore = runnerTime().delayedMs
  }

  /** The call is left with no answer to hear, so all of its last silence counts. */
  leave(): void {
    this.#longest = Math.max(this.#longest, this.silentMs)
  }

  /** The time that an agent takes to read a reply is not the provider's silence. */
  async excluding(wait: Promise<unknown>): Promise<void> {
    this.heard()
    this.#since = null
    await wait
    this.heard()
  }
}

/** Tells a provider that hung from a model that is slow, by the other calls of the same trial. */
export class Silences {
  readonly #limitMs: number
  /** The call with the longest silence. Its duration is null unless it was answered in the end. */
  #worst: { silentMs: number; answeredMs: number | null } = { silentMs: 0, answeredMs: null }
  /** The duration of the slowest answered call, apart from that one. */
  #slowestOtherMs: number | null = null

  constructor(limitSeconds: number = Infinity) {
    this.#limitMs = limitSeconds * 1000
  }

  add(timing: CallTiming, answered: boolean): void {
    let other = { silentMs: timing.longestSilenceMs, answeredMs: answered ? timing.elapsedMs : null }
    if (other.silentMs > this.#worst.silentMs) [this.#worst, other] = [other, this.#worst]
    if (other.answeredMs !== null) this.#slowestOtherMs = Math.max(this.#slowestOtherMs ?? 0, other.answeredMs)
  }

  /** For a trial that ran out of time: the failure, if one call's silence took most of it. */
  afterTimeout(): Failure | null {
    const { silentMs, answeredMs } = this.#worst
    // A slow answer with nothing to compare it to may be the model's usual pace.
    const usualMs = this.#slowestOtherMs ?? answeredMs ?? 0
    return isStall(silentMs, usualMs, this.#limitMs) ? hang(silentMs) : null
  }

  /** For a call that was left while the provider was silent: the failure, if the provider had hung. */
  afterLeaving(request: ModelRequest, silentMs: number, { begun, timedOut }: Leaving): Failure | null {
    const answers = [this.#slowestOtherMs, this.#worst.answeredMs].filter((ms) => ms !== null)
    // The first event of these streams comes before any thinking.
    const opensAtOnce = request.streams && ['messages', 'responses'].includes(request.endpoint.format)
    const firstLimitMs = FIRST_CALL_MS[opensAtOnce ? 'opensAtOnce' : 'other']
    if (!begun && answers.length === 0 && silentMs >= firstLimitMs) return hang(silentMs)
    if (!begun && opensAtOnce && silentMs >= LONG_MS) return hang(silentMs)
    if (timedOut) return null
    const isLong = silentMs > Math.min(LONG_MS, this.#limitMs / 2)
    return isLong && silentMs > FAR_LONGER * Math.max(0, ...answers) ? hang(silentMs) : null
  }
}

/** Whether a silence is the provider's fault, in a trial that ran out of time. */
export function isStall(silentMs: number, usualMs: number, limitMs: number): boolean {
  return silentMs > limitMs / 2 && silentMs > FAR_LONGER * usualMs
}

interface Leaving {
  /** True if the stream had begun. */
  begun: boolean
  /** True if the trial's time limit ended the call, and false if the agent did. */
  timedOut: boolean
}

function hang(silentMs: number): Failure {
  return { status: null, error: { message: `the provider sent nothing for ${Math.round(silentMs / 1000)} s` } }
}
