const OVERLONG_CODE = /context_length_exceeded|exceed_context_size/
const OVERLONG_WORDS =
  /context[ _](length|window|size)|too[ _](long|large)|too many (input )?tokens|token[ _]limit|maximum number of tokens|(prompt|input) (length|token count)|reduce the length/i

/** True for a status that turns a request down, as against one that tells of a busy or broken service. */
export function isRefusal(status: number): boolean {
  return status >= 400 && status < 500 && status !== 408 && status !== 429
}

/**
 * Whether an error says that the prompt is too long. The status is null for an error in a stream. A busy server may use
 * the same words, as llama.cpp does when its shared cache is full, so they count only in a refusal.
 */
export function isOverlong(status: number | null, words: string): boolean {
  if (status === null) return OVERLONG_CODE.test(words)
  if (status === 429) return /\bRequest too large\b/.test(words)
  return status === 413 || (isRefusal(status) && OVERLONG_WORDS.test(words))
}
