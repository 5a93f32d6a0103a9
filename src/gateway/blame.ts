import type { ProviderError } from '../contracts/record.ts'
import { asText } from '../input/json.ts'
import type { ModelRequest } from './admission.ts'
import { causeOf, type Failure } from './causes.ts'
import type { GatewaySettings } from './settings.ts'

const MAX_MESSAGE_LENGTH = 2000
const MAX_KNOWN_FIELDS = 200
/** What a request can name for the provider to look up or to fetch, which may be missing, forbidden or unsupported. */
const REFERENCE =
  /"(previous_response_id|conversation|container|item_reference|file_?(id|uri|url|data)|cached_?content|image_url|input_audio)"/i

interface FailedCall {
  failure: Failure
  request: ModelRequest
}

export function describeFailure({ status, error }: Failure): string {
  // Whole or not at all: a secret that is cut in two could no longer be redacted.
  const message = asText(error.message) ?? JSON.stringify(error)
  const told = message.length <= MAX_MESSAGE_LENGTH ? message : `a message of ${message.length} characters`
  return status === null ? told : `the provider answered ${status}: ${told}`
}

export function providerErrorOf(failure: Failure): ProviderError {
  return { status: failure.status, message: describeFailure(failure) }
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
  /** By endpoint, the top-level fields of the requests that it has answered. */
  readonly #answeredFields = new Map<string, Set<string>>()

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
    return found ? providerErrorOf(found.failure) : null
  }

  noteModel(model: string): void {
    this.#askedForOwn ||= this.#settings.models.includes(model)
    this.substitute = this.#askedForOwn ? null : model
  }

  /** Takes what became of a call. The call that started last decides, whichever ends last. */
  note(number: number, request: ModelRequest, failure: Failure | null): void {
    if (request.endpoint.free || !this.#settings.models.includes(request.model)) return
    if (!failure) this.#noteAnswer(request)
    if (failure && this.isProviders(failure, request)) this.#unfollowed = { failure, request, after: this.calls }
    // After a 429 the gateway itself sends the same request again.
    else if (request === this.#unfollowed?.request || number > (this.#unfollowed?.after ?? 0)) this.#unfollowed = null
    if (number < this.#decidedBy) return
    this.#decidedBy = number
    this.#last = failure && { failure, request }
  }

  /** False for an error that the request itself brought about. */
  isProviders(failure: Failure, request: ModelRequest): boolean {
    const cause = causeOf(failure, request)
    if (cause === 'service' || cause === 'account') return true
    if (cause === 'prompt' || cause === 'request') return false
    // Until a call is answered, nothing shows that the address, the model's name and the key's rights are good.
    if (this.#answeredFields.size === 0) return true
    const known = this.#answeredFields.get(request.endpoint.name)
    // With other endpoints working, one that never has is the agent's wrong choice.
    if (cause === 'unknown_model' || !known) return false
    if (failure.isPage) return true
    // The endpoint took such a request before. If this one asks for nothing more, the provider is what has changed.
    return request.fields.every((field) => known.has(field)) && !REFERENCE.test(String(request.body))
  }

  #noteAnswer({ endpoint, fields }: ModelRequest): void {
    const known = [...(this.#answeredFields.get(endpoint.name) ?? []), ...fields]
    this.#answeredFields.set(endpoint.name, new Set(known.slice(0, MAX_KNOWN_FIELDS)))
  }
}
