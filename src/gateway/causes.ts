import type { JsonObject } from '../contracts/json.ts'
import { asObject, asObjects, asText, parseJson } from '../input/json.ts'
import { isOverlong, isRefusal } from '../providers/errors.ts'
import type { ModelRequest } from './admission.ts'

const ACCOUNT_STATUSES = [401, 402, 407]
/** Google gives `FAILED_PRECONDITION` for a region that it does not serve. */
const ACCOUNT_CODE = /billing|insufficient_quota|api_key|authentication|account_deactivated|FAILED_PRECONDITION/i
/** Many providers give these no code of their own. A phrase still counts where a request holds each of its words. */
const ACCOUNT_WORDS = [
  /credit balance is too low|(API usage|key|spend(ing)?) (limit|cap)|budget (has been )?exceeded|good standing/gi,
  /(incorrect|invalid|expired) API key|API key (is |has )?(invalid|expired|not valid)/gi,
  /\b(account|organi[sz]ation|workspace|project|key) (\w+ ){0,3}(disabled|suspended|deactivated|revoked|blocked)/gi,
  /\b(billing|credits?|balance|funds|payment|subscription|quota|arrear(s|age)|overdue|top[ -]up|recharge)\b/gi,
]

const NO_SUCH_MODEL =
  /(not a valid|invalid|unknown|unsupported|no such) model|model.{0,80}(not[ _]found|not exist|not available)|must be verified/i
const FLAGGED_CODE = /content_filter|_policy|invalid_prompt/
/** An account can be flagged too. */
const FLAGGED_MESSAGE = /\b(prompt|input|content|message|request) (\w+ ){0,2}flagged/i

/**
 * What a provider's error says that it is about: the user's `account`, a `prompt` that is too long or was flagged,
 * the `service`, `access` to the model or the endpoint, or something else in the `request`.
 */
export function causeOf(
  status: number,
  error: JsonObject,
  request: ModelRequest,
): 'account' | 'prompt' | 'service' | 'access' | 'request' {
  const message = asText(error.message) ?? ''
  const reasons = asObjects(error.details).map(({ reason }) => reason)
  const codes = [error.code, error.type, error.status, ...reasons].map(asText).join(' ')
  if (ACCOUNT_STATUSES.includes(status) || ACCOUNT_CODE.test(codes)) return 'account'
  // OpenRouter passes on the words of the provider behind it in `raw`.
  const words = `${codes} ${message} ${asText(asObject(error.metadata).raw) ?? ''}`
  if (isOverlong(status, words) || FLAGGED_CODE.test(codes) || FLAGGED_MESSAGE.test(words)) return 'prompt'
  if (!isRefusal(status)) return 'service'
  if (speaksOfAccount(words, request)) return 'account'
  return [400, 422].includes(status) && !NO_SUCH_MODEL.test(words) ? 'request' : 'access'
}

/** An error may quote the request, so only words that the agent did not send are the provider's own. */
function speaksOfAccount(words: string, { body, headers, query }: ModelRequest): boolean {
  const found = ACCOUNT_WORDS.flatMap((pattern) => words.match(pattern) ?? [])
  if (found.length === 0) return false
  const sent = JSON.stringify([parseJson(String(body)), headers, [...query]]).toLowerCase()
  return found.some((phrase) => !sent.includes(phrase.toLowerCase()))
}
