import type { JsonObject } from '../contracts/json.ts'
import type { ProviderError } from '../contracts/record.ts'
import { asText } from '../input/json.ts'
import type { ModelRequest } from './admission.ts'
import { causeOf } from './causes.ts'
import type { GatewaySettings } from './settings.ts'

const MAX_MESSAGE_LENGTH = 2000
/** The status that goes with each kind of error in a stream, whose own status is already 200. */
const STATUS_OF_KIND: [RegExp, number][] = [
  [/rate_limit|quota/, 429],
  [/overloaded/, 529],
  [/invalid|too_large|not_found|content_filter|policy|image/, 400],
]

/**
 * How long a provider may send nothing before it has hung. Until its first answer, no code of the model's has run to
 * provoke that. Later, silence may be thought, except in a stream whose first event comes before any thinking.
 */
const PATIENCE_MS = {
  first: { opensAtOnce: 15_000, other: 60_000 },
  // Below the 5 minutes after which Node's fetch and several agents leave a call.
  later: { opensAtOnce: 240_000, other: Infinity },
}

/** A call that went wrong at the provider or on the way there. The status is null if no reply says so. */
export interface Failure {
  status: number | null
  error: JsonObject
}

interface FailedCall {
  failure: Failure
  request: ModelRequest
}

export function failureInStream(error: JsonObject): Failure {
  const kind = `${error.type} ${error.code}`
  const stated = typeof error.code === 'number' && error.code >= 400 ? error.code : null
  return { status: stated ?? STATUS_OF_KIND.find(([pattern]) => pattern.test(kind))?.[1] ?? 500, error }
}

export function describeFailure({ status, error }: Failure): string {
  // Whole or not at all: a secret that is cut in two could no longer be redacted.
  const message = asText(error.message) ?? JSON.stringify(error)
  const told = message.length <= MAX_MESSAGE_LENGTH ? message : `a message of ${message.length} characters`
  return status === null ? told : `the provider answered ${status}: ${told}`
}

/** Follows a trial's calls, to say whether the provider has failed it and not made up for that since. */
export class Blame {
  /** A model that the agent has asked for, as long as it has never asked for one of its own. */
  substitute: string | null = null
  /** How many requests have come. */
  calls = 0
  #askedForOwn = false
  readonly #settings: GatewaySettings
  #decidedBy = 0
  #last: FailedCall | null = null
  /** The provider's newest failure that no later call has followed, with the number of the last call begun before it. */
  #unfollowed: (FailedCall & { after: number }) | null = null
  #answered = false

  constructor(settings: GatewaySettings) {
    this.#settings = settings
  }

  /**
   * Judged when asked, since an earlier call may be answered after a later one was refused. If the agent `crashed`, a
   * call that was already under way, such as a child's, makes up for no failure.
   */
  error(crashed = false): ProviderError | null {
    const found = [this.#last, crashed && this.#unfollowed].find(
      (call) => call && this.isProviders(call.failure, call.request),
    )
    return found ? { status: found.failure.status, message: describeFailure(found.failure) } : null
  }

  noteModel(model: string): void {
    this.#askedForOwn ||= this.#settings.models.includes(model)
    this.substitute = this.#askedForOwn ? null : model
  }

  /** Takes what became of a call. The call that started last decides, whichever ends last. */
  note(number: number, request: ModelRequest, failure: Failure | null): void {
    if (request.endpoint.free || !this.#settings.models.includes(request.model)) return
    this.#answered ||= !failure
    if (failure && this.isProviders(failure, request)) this.#unfollowed = { failure, request, after: this.calls }
    // After a 429 the gateway itself sends the same request again.
    else if (request === this.#unfollowed?.request || number > (this.#unfollowed?.after ?? 0)) this.#unfollowed = null
    if (number < this.#decidedBy) return
    this.#decidedBy = number
    this.#last = failure && { failure, request }
  }

  /** The failure, if it is one, of a call that was left after the provider had sent nothing for so long. */
  silence({ streams, endpoint }: ModelRequest, ms: number): Failure | null {
    const opensAtOnce = streams && ['messages', 'responses'].includes(endpoint.format)
    return ms >= PATIENCE_MS[this.#answered ? 'later' : 'first'][opensAtOnce ? 'opensAtOnce' : 'other']
      ? { status: null, error: { message: `the provider sent nothing for ${Math.round(ms / 1000)} s` } }
      : null
  }

  /** False for an error that the request itself brought about. */
  isProviders({ status, error }: Failure, request: ModelRequest): boolean {
    if (status === null) return true
    const cause = causeOf(status, error, request)
    // After an answer, the address, the model's name and the key's rights are known to be good.
    return cause === 'access' ? !this.#answered : cause === 'account' || cause === 'service'
  }
}
