import type { ProviderError } from '../contracts/record.ts'
import { isOverlong } from '../providers/errors.ts'

const MAX_MESSAGE_LENGTH = 4000
const HTTP_STATUS = /(?:^|: |\b(?:status(?:[ _]?code)?|code|http|error)"?[ :=(]+)([45]\d\d)\b/i
const OUTRIGHT = /\b(?:api|provider) error|\b(?:status(?:[ _]?code)?|code|http)"?[ :=(]+[45]\d\d\b/i
/** With no name, only a status that providers send, and not a count such as "500 rows". */
const BARE_STATUS =
  /(?:^|: |\b[Ee]rror"?[ :=(]+)(?:40[0-48]|413|422|429|50[0-4]|52\d)\b(?![.,:]\d| (?!status)[a-z]+s\b)/
/** What the providers' APIs and their SDKs call an outage, in every language. */
const OUTAGE_CODE =
  /\b(?:(?:api|server|timeout|billing|authentication)_error|RESOURCE_EXHAUSTED|UNAVAILABLE|DEADLINE_EXCEEDED|API(?:Connection|Timeout)\w*Error|E(?:CONNRESET|CONNREFUSED|TIMEDOUT|NOTFOUND|AI_AGAIN)|UND_ERR_\w+|fetch failed|Connection error|Request timed out)\b/
const PROVIDER_WORDS =
  /rate.?limit|overloaded|(?<!disk )quota|api.?key|provider(?:\w{0,30}| returned )error|\b(?:model|no|unknown) provider/i
/** The names in a program's own fault, and in the paths of its source, say nothing of the provider. */
const PROGRAM_FAULT = /\b(?:Type|Reference|Range|Key|Name|Attribute)Error\b/
const SOURCE_FILE = /\.(?:[cm]?[jt]s|py|rs|go)\b/

/** Whether an error that may as well be the agent's own says that it is the provider's. */
export function blamesProvider(message: string): boolean {
  const words = message
    .split(/\s+/)
    .filter((word) => !SOURCE_FILE.test(word))
    .join(' ')
  const { status } = providerErrorFrom(message)
  if (status !== null && isOverlong(status, words)) return false
  if (OUTRIGHT.test(message) || OUTAGE_CODE.test(words) || BARE_STATUS.test(words)) return true
  return !PROGRAM_FAULT.test(words) && PROVIDER_WORDS.test(words)
}

/** A provider's error as an agent words it, with the HTTP status if the words hold one. */
export function providerErrorFrom(message: string): ProviderError {
  const status = HTTP_STATUS.exec(message)?.[1]
  // Cut between words: a secret that is cut in two could no longer be redacted.
  const kept = message.length > MAX_MESSAGE_LENGTH ? message.slice(0, MAX_MESSAGE_LENGTH).replace(/\S*$/, '…') : message
  return { status: status ? Number(status) : null, message: kept }
}
