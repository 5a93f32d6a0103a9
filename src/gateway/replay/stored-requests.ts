import type { RequestPart, StoredCall, StoredRequest } from '../../contracts/replay.ts'
import { parseJson } from '../../input/json.ts'
import type { Part } from './fingerprint.ts'

/** How many earlier calls are tried as a base. Children's calls come between those of their parent. */
const RECENT_CALLS = 32
/** Past this, an attempt's requests are kept only as keys. */
const MAX_CHARACTERS = 32 * 2 ** 20

/** Stores each request as what it adds to an earlier one. */
export class RequestWriter {
  readonly #recent: { number: number; digests: string[] }[] = []
  readonly #stored = new Map<string, number>()
  #room = MAX_CHARACTERS

  store(number: number, parts: Part[]): StoredRequest | undefined {
    if (this.#room < 0) return undefined
    const digests = parts.map(({ digest }) => digest)
    let [base, keep] = [0, 0]
    for (const earlier of this.#recent) {
      const shared = sharedStart(earlier.digests, digests)
      if (shared > keep) [base, keep] = [earlier.number, shared]
    }
    if (this.#recent.push({ number, digests }) > RECENT_CALLS) this.#recent.shift()
    const add = parts.slice(keep).map(({ digest, text }) => {
      const known = this.#stored.get(digest)
      if (known !== undefined) return known
      this.#stored.set(digest, this.#stored.size)
      this.#room -= text[1].length
      return text
    })
    return { base, keep, add }
  }
}

/** The parts of each request that is kept, by its call's number. The calls must be in the tape's order. */
export function readRequests(calls: StoredCall[]): Map<number, RequestPart[]> {
  const stored: RequestPart[] = []
  const requests = new Map<number, RequestPart[]>()
  for (const { number, request } of calls) {
    if (!request) continue
    const added = request.add.map((part) => (typeof part === 'number' ? stored[part] : stored[stored.push(part) - 1]))
    requests.set(number, [...(requests.get(request.base) ?? []).slice(0, request.keep), ...(added as RequestPart[])])
  }
  return requests
}

/** A request's fields, from its parts. */
export function joinParts(parts: RequestPart[]): Record<string, unknown> {
  const fields = new Map<string, unknown>()
  for (const [name, json] of parts) {
    // Redaction can break the JSON, where a secret is a number.
    const value = parseJson(json) ?? json
    const field = name.replace(/\[\]$/, '')
    if (field === name) fields.set(field, value)
    else if (fields.has(field)) (fields.get(field) as unknown[]).push(value)
    else fields.set(field, [value])
  }
  return Object.fromEntries(fields)
}

export function sharedStart<Item>(a: ArrayLike<Item>, b: ArrayLike<Item>): number {
  let length = 0
  while (length < a.length && a[length] === b[length]) length++
  return length
}
