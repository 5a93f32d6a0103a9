import type { JsonObject } from '../contracts/json.ts'
import { asObject, asObjects, asText, parseJson, parseObject } from '../input/json.ts'
import { isRefusal } from '../providers/errors.ts'
import type { ModelRequest } from './admission.ts'

/** A call that went wrong at the provider or on the way there. The status is null if no reply says so. */
export interface Failure {
  status: number | null
  error: JsonObject
  /** True if the reply held no error in the form of a model's API, as a proxy's own page does not. */
  isPage?: boolean
}

/**
 * What a failure is about. `service` and `account` are never the agent's doing, and `prompt` and `request` always are.
 * `access` to the model or the endpoint can be either, so it is judged by the trial's other calls.
 */
export type Cause = 'service' | 'account' | 'prompt' | 'request' | 'access' | 'unknown_model'

const ACCOUNT_STATUSES = [401, 402, 407]
const REQUEST_STATUSES = [400, 411, 414, 415, 422, 431]
/** Google gives `FAILED_PRECONDITION` for a region that it does not serve. LiteLLM gives `budget_exceeded` as a 400 or 422. */
const ACCOUNT_CODE =
  /billing|insufficient_quota|api_key|authentication|account_deactivated|FAILED_PRECONDITION|budget_exceeded|expired_key/i
const MISSING_MODEL_CODE = /model_not_found|DeploymentNotFound|model_access_denied/
const PROMPT_CODE =
  /context_length_exceeded|exceed_context_size|content_filter|content_policy|bio_policy|invalid_prompt/
/** OpenAI's 429 for one request that is larger than a whole minute's allowance. No wait would let it through. */
const NEVER_FITS = /^Request too large\b/

/** The status that goes with each kind of error in a stream, whose own status is already 200. */
const STATUS_OF_KIND: [RegExp, number][] = [
  [/rate_limit|quota/, 429],
  [/overloaded/, 529],
  [/server_error|api_error|timeout/, 500],
  [/invalid_request|invalid_prompt|too_large|not_found|image/, 400],
  [PROMPT_CODE, 400],
]

// The next two lists are English. They only ever take the blame off an agent, for errors that have no code of their own.
const ACCOUNT_WORDS = [
  /credit balance is too low|(API usage|key|spend(ing)?) (limit|cap)|budget (has been )?exceeded|good standing/gi,
  /(incorrect|invalid|expired) API key|API key (is |has )?(invalid|expired|not valid)/gi,
  /\b(account|organi[sz]ation|workspace|project|key) (\w+ ){0,3}(disabled|suspended|deactivated|revoked|blocked)/gi,
  /\b(billing|credits?|balance|funds|payment|subscription|quota|arrear(s|age)|overdue|top[ -]up|recharge)\b/gi,
]
const UNKNOWN_MODEL_WORDS = [
  /(not a valid|invalid|unknown|unsupported|no such) model|must be verified/gi,
  /model.{0,80}(not[ _]found|not exist|not available)/gi,
]

export function failureInStream(error: JsonObject): Failure {
  const kind = `${error.type} ${error.code}`
  // LiteLLM gives the status as text.
  const code = Number(error.code)
  const stated = code >= 400 && code < 600 ? code : null
  return { status: stated ?? STATUS_OF_KIND.find(([pattern]) => pattern.test(kind))?.[1] ?? 500, error }
}

export function causeOf({ status, error }: Failure, request: ModelRequest): Cause {
  if (status === null || status < 400 || status >= 500 || status === 408) return 'service'
  const message = asText(error.message) ?? ''
  const metadata = asObject(error.metadata)
  const codes = codesIn(error)
  if (ACCOUNT_STATUSES.includes(status) || ACCOUNT_CODE.test(codes)) return 'account'
  if (status === 413 || PROMPT_CODE.test(codes) || 'flagged_input' in metadata) return 'prompt'
  if (!isRefusal(status)) return NEVER_FITS.test(message) ? 'prompt' : 'service'
  if (MISSING_MODEL_CODE.test(codes)) return 'service'
  const words = `${codes} ${message} ${asText(metadata.raw) ?? ''}`
  if (saysUnprompted(ACCOUNT_WORDS, words, request)) return 'account'
  if (!REQUEST_STATUSES.includes(status)) return 'access'
  return saysUnprompted(UNKNOWN_MODEL_WORDS, words, request) ? 'unknown_model' : 'request'
}

/** OpenRouter passes on the error of the provider behind it in `metadata.raw`. */
function codesIn(error: JsonObject): string {
  const { raw, error_type } = asObject(error.metadata)
  const inner = parseObject(asText(raw) ?? '') ?? {}
  const codes = [error, inner, asObject(inner.error)].flatMap(({ code, type, status }) => [code, type, status])
  return [...codes, error_type, ...asObjects(error.details).map(({ reason }) => reason)].map(asText).join(' ')
}

/** An error may quote the request, so only phrases that the agent did not send are the provider's own. */
function saysUnprompted(phrases: RegExp[], words: string, { body, headers, query }: ModelRequest): boolean {
  const found = phrases.flatMap((pattern) => words.match(pattern) ?? [])
  if (found.length === 0) return false
  const sent = JSON.stringify([parseJson(String(body)), headers, [...query]]).toLowerCase()
  return found.some((phrase) => !sent.includes(phrase.toLowerCase()))
}
