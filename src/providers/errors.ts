/** Some providers give 429 or 500 for a prompt that no wait would let through. */
const OVERLONG =
  /context[ _](length|window|size)|(prompt|input)( is)? too long|request too large|maximum number of tokens allowed/i
/** In a 429 or a 5xx, these words may as well tell of a rate limit or a timeout. */
const OVERLONG_IF_REFUSED =
  /too[ _]long|too many (input )?tokens|token[ _]limit|(prompt|input) (length|token count)|reduce the length/i

/** True for a status that turns a request down, as against one that tells of a busy or broken service. */
export function isRefusal(status: number): boolean {
  return status >= 400 && status < 500 && status !== 408 && status !== 429
}

/** Whether a provider's error says that the prompt is too long. */
export function isOverlong(status: number, words: string): boolean {
  return status === 413 || OVERLONG.test(words) || (isRefusal(status) && OVERLONG_IF_REFUSED.test(words))
}
