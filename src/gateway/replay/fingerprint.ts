import { hash } from 'node:crypto'
import type { RequestPart, TapeRequest } from '../../contracts/replay.ts'
import { asObject } from '../../input/json.ts'
import { type MaskedValue, type Masks, replaceAt } from './masks.ts'

export const CONVERSATION = ['messages', 'input', 'contents']
/** Signed or encoded, so that it is never quoted and must not be touched. */
const OPAQUE = /^(thinking|signature|thoughtSignature|encrypted_content|data)$/
const KEY_LENGTH = 22

/** A field of a request, or an item of a list, once it is redacted and masked. */
export interface Part {
  digest: string
  values: Pick<MaskedValue, 'value' | 'isIdentity'>[]
  text: RequestPart
}

export interface Fingerprint {
  key: string
  /** The conversation comes last. */
  parts: Part[]
  /** What was masked, in order. Two requests with one key have as many. */
  values: string[]
}

interface Seen {
  value: unknown
  isPrompt: boolean
  part: Part
}

/** Gives requests their keys. Each call repeats most of the one before, so a part is masked only once. */
export class Fingerprinter {
  readonly #masks: Masks
  readonly #redact: (text: string) => string
  readonly #known = new Map<string, Part>()
  /** The last request's parts. To compare with one is much quicker than to look it up. */
  #last: Seen[] = []
  #room = 32 * 2 ** 20

  constructor(masks: Masks, redact: (text: string) => string) {
    this.#masks = masks
    this.#redact = redact
  }

  of({ caller, content }: TapeRequest): Fingerprint {
    const names = Object.keys(content).sort()
    const ordered = [
      ...names.filter((name) => !CONVERSATION.includes(name)),
      ...CONVERSATION.filter((name) => name in content),
    ]
    const seen: Seen[] = []
    const partOf = (name: string, value: unknown, isPrompt: boolean): Part => {
      const last = this.#last[seen.length]
      const isRepeated = last?.part.text[0] === name && last.isPrompt === isPrompt && isSameJson(last.value, value)
      const part = isRepeated ? last.part : this.#partOf(name, value, isPrompt)
      seen.push({ value, isPrompt, part })
      return part
    }
    const parts = ordered.flatMap((name) => {
      const value = content[name]
      // A judge's prompt quotes the agent's work, and its own words are covered by the verifier's digest.
      const isAgents = caller !== 'judge'
      if (!Array.isArray(value) || value.length === 0) return partOf(name, value, isAgents)
      const promptEnd = CONVERSATION.includes(name) ? firstReplyIn(value) : Infinity
      return value.map((item, index) => {
        const isPrompt = index < promptEnd || /^(system|developer)$/.test(String(asObject(item).role))
        return partOf(`${name}[]`, item, isAgents && isPrompt)
      })
    })
    this.#last = seen
    const values = parts.flatMap((part) => part.values)
    const first = new Map<string, number>()
    const identities = values
      .filter(({ isIdentity }) => isIdentity)
      .map(({ value }) => {
        if (!first.has(value)) first.set(value, first.size)
        return first.get(value)
      })
    const whole = `${caller} ${parts.map(({ digest }) => digest).join()} ${identities.join()}`
    return { key: digestOf(whole), parts, values: values.map(({ value }) => value) }
  }

  #partOf(name: string, value: unknown, isPrompt: boolean): Part {
    const raw = JSON.stringify(value)
    const id = `${name} ${isPrompt} ${digestOf(raw)}`
    const known = this.#known.get(id)
    if (known) return known
    const values: Part['values'] = []
    const json = JSON.stringify(value, (field, item: unknown) => {
      if (typeof item !== 'string' || OPAQUE.test(field)) return item
      const text = this.#redact(item)
      const found = this.#masks.find(text, isPrompt)
      for (const masked of found) values.push(masked)
      return replaceAt(text, found, (masked) => `<${masked.name}>`)
    })
    // Once more, for the names of fields and for what is opaque.
    const clean = this.#redact(json)
    const part: Part = { digest: digestOf(`${name} ${values.length} ${clean}`), values, text: [name, clean] }
    this.#room -= raw.length
    if (this.#room > 0) this.#known.set(id, part)
    return part
  }
}

/** With the keys in the same order, since a model reads them so. */
function isSameJson(a: unknown, b: unknown): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return a === b
  const [ours, theirs] = [Object.entries(a), Object.entries(b)]
  if (ours.length !== theirs.length || Array.isArray(a) !== Array.isArray(b)) return false
  return ours.every(([key, value], index) => key === theirs[index]?.[0] && isSameJson(value, theirs[index][1]))
}

function firstReplyIn(conversation: unknown[]): number {
  const index = conversation.findIndex(
    (item) => !/^(system|developer|user)$/.test(String(asObject(item).role ?? asObject(item).type ?? 'user')),
  )
  return index < 0 ? Infinity : index
}

function digestOf(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, KEY_LENGTH)
}
