import type { ProviderError } from '../contracts/record.ts'

const MAX_MESSAGE_LENGTH = 4000
const HTTP_STATUS = /(?:^|: |\b(?:status(?:[ _]?code)?|code|http|error)"?[ :=(]+)([45]\d\d)\b/i

/** A provider's error as an agent words it, with the HTTP status if the words hold one. */
export function providerErrorFrom(message: string): ProviderError {
  const status = HTTP_STATUS.exec(message)?.[1]
  // Cut between words: a secret that is cut in two could no longer be redacted.
  const kept = message.length > MAX_MESSAGE_LENGTH ? message.slice(0, MAX_MESSAGE_LENGTH).replace(/\S*$/, '…') : message
  return { status: status ? Number(status) : null, message: kept }
}
