import { asObject, asObjects, asText, type JsonObject } from '../contracts/json.ts'

const ACCOUNT_STATUSES = [401, 402, 407]
/** Google gives `FAILED_PRECONDITION` for a region that it does not serve. */
const ACCOUNT_CODE = /billing|insufficient_quota|api_key|authentication|account_deactivated|FAILED_PRECONDITION/i
/** Anthropic, xAI and OpenRouter give these no code of their own. Anchored, since a message may quote the agent further on. */
const ACCOUNT_MESSAGE =
  /^(Your credit balance is too low|You have reached your specified (workspace )?API usage limits|Incorrect API key|Key limit exceeded)/

/** Some providers give 429 or 500 for a prompt that no wait would let through. */
const OVERLONG =
  /context[ _](length|window|size)|(prompt|input)( is)? too long|request too large|maximum number of tokens allowed/i
/** In a 429 or a 5xx, these words may as well tell of a rate limit or a timeout. */
const OVERLONG_IF_REFUSED =
  /too[ _]long|too many (input )?tokens|token[ _]limit|(prompt|input) (length|token count)|reduce the length/i
const NO_SUCH_MODEL =
  /(not a valid|invalid|unknown|unsupported|no such) model|model.{0,80}(not[ _]found|not exist|not available)/i
const FLAGGED_CODE = /content_filter|_policy|invalid_prompt/
/** An account can be flagged too. */
const FLAGGED_MESSAGE = /\b(prompt|input|content|message|request) (\w+ ){0,2}flagged/i

/**
 * What a provider's error says that it is about: the user's `account`, a `prompt` that is too long or was flagged,
 * the `service`, `access` to the model or the endpoint, or something else in the `request`.
 */
export function causeOf(status: number, error: JsonObject): 'account' | 'prompt' | 'service' | 'access' | 'request' {
  const message = asText(error.message) ?? ''
  const reasons = asObjects(error.details).map(({ reason }) => reason)
  const codes = [error.code, error.type, error.status, ...reasons].map(asText).join(' ')
  if (ACCOUNT_STATUSES.includes(status) || ACCOUNT_CODE.test(codes) || ACCOUNT_MESSAGE.test(message)) return 'account'
  // OpenRouter passes on the words of the provider behind it in `raw`.
  const words = `${codes} ${message} ${asText(asObject(error.metadata).raw) ?? ''}`
  if (status === 413 || OVERLONG.test(words) || FLAGGED_CODE.test(codes) || FLAGGED_MESSAGE.test(words)) return 'prompt'
  if (status < 400 || status >= 500 || status === 408 || status === 429) return 'service'
  if (OVERLONG_IF_REFUSED.test(words)) return 'prompt'
  return [400, 422].includes(status) && !NO_SUCH_MODEL.test(words) ? 'request' : 'access'
}
