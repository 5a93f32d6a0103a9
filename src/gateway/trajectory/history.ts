import { hash } from 'node:crypto'
import { canonicalJson, parseJson } from '../../input/json.ts'
import type { Item } from './dialect.ts'

const MAX_DIGESTS = 20_000
/** How much of the last reply a growing prompt must quote. */
const QUOTE_LENGTH = 40

/** Tells what is new in a request from the history that it sends again. It keeps digests and no text, up to a fixed number. */
export class History {
  /** By digest: for a part of a reply, the number of the newest reply that had it. For anything else, 0. */
  readonly #known = new Map<string, number>()
  #replies = 0
  #lastReplyStart = ''
  #lastPrompt = { length: 0, digest: '' }

  /** `instruction` is in the trajectory already. */
  constructor(instruction: string) {
    this.#isFirstSight(identityOf({ role: 'user', text: instruction }))
  }

  addReply(items: Item[]): void {
    this.#replies++
    const parts = joinSpeech(items).filter(isModels)
    for (const item of parts) this.#remember(digestOf(identityOf(item)), this.#replies)
    const [speech = ''] = parts.flatMap((item) => (item.role === 'assistant' ? item.text.trim() : []))
    // The copy lets go of the whole text, which a slice would keep alive.
    this.#lastReplyStart = Buffer.from(speech.slice(0, QUOTE_LENGTH)).toString()
  }

  /** `continues` names a conversation that the provider has stored, which the request adds to. */
  newIn(history: Item[], continues: string | null): Item[] {
    const items = joinSpeech(history)
    const { index, reply } = this.#lastReplyIn(items)
    const place = reply ?? continues
    // The model's own turns are written as they come. Before the first, any that a request has are examples.
    const candidates = items
      .filter((item, at) => at > index || item.role === 'system')
      .filter((item) => this.#replies === 0 || !isModels(item))
    return candidates.flatMap((item, offset) => {
      const identity = identityOf(item)
      const isFirstSight = this.#isFirstSight(identity)
      if (place === null || item.role === 'system') return this.#unplaced(item, isFirstSight)
      // The same words after another reply are said again. After the same reply, they are a retry.
      return this.#isFirstSight(`${place} ${offset} ${digestOf(identity)}`) ? [item] : []
    })
  }

  /** Searches from the end, so that a long history costs no more than a short one. */
  #lastReplyIn(items: Item[]): { index: number; reply: number | null } {
    let reply: number | undefined
    const index = items.findLastIndex((item) => {
      reply = isModels(item) ? this.#known.get(digestOf(identityOf(item))) : undefined
      return Boolean(reply)
    })
    return { index, reply: reply || null }
  }

  /** Some agents keep their whole history in one prompt. Of a prompt that has grown by a reply, only the end is new. */
  #unplaced(item: Item, isFirstSight: boolean): Item[] {
    if (item.role !== 'user') return isFirstSight ? [item] : []
    const { length, digest } = this.#lastPrompt
    const added = item.text.slice(length)
    this.#lastPrompt = { length: item.text.length, digest: digestOf(item.text) }
    if (!isFirstSight) return []
    const quotesReply = this.#lastReplyStart !== '' && added.includes(this.#lastReplyStart)
    return quotesReply && digestOf(item.text.slice(0, length)) === digest ? [{ role: 'user', text: added }] : [item]
  }

  #isFirstSight(identity: string): boolean {
    const digest = digestOf(identity)
    const known = this.#known.get(digest)
    this.#remember(digest, known ?? 0)
    return known === undefined
  }

  /** The digest that has gone unused for longest makes room. */
  #remember(digest: string, reply: number): void {
    this.#known.delete(digest)
    this.#known.set(digest, reply)
    if (this.#known.size > MAX_DIGESTS) this.#known.delete(this.#known.keys().next().value as string)
  }
}

/** A tool call's arguments as a value. Most APIs give them as JSON text, which a model may get wrong. */
export function argumentsOf(given: unknown): unknown {
  return typeof given === 'string' ? (parseJson(given || '{}') ?? given) : (given ?? {})
}

/** Drops reasoning and empty text, and joins the pieces of the model's text, which an agent may send back either way. */
function joinSpeech(items: Item[]): Item[] {
  const joined: Item[] = []
  for (const item of items) {
    const last = joined.at(-1)
    if (item.role === 'reasoning' || (item.role !== 'tool_result' && 'text' in item && !item.text)) continue
    if (item.role === 'assistant' && last?.role === 'assistant')
      joined[joined.length - 1] = { role: 'assistant', text: last.text + item.text }
    else joined.push(item)
  }
  return joined
}

function isModels({ role }: Item): boolean {
  return role === 'assistant' || role === 'tool_call'
}

function identityOf(item: Item): string {
  if (item.role === 'tool_call')
    return `call ${item.id ?? `${item.name} ${canonicalJson(argumentsOf(item.arguments))}`}`
  if (item.role === 'tool_result') return `result ${item.id ?? `${item.name} ${item.text}`}`
  return `${item.role} ${item.role === 'assistant' ? item.text.replace(/\s+/g, '') : item.text.trim()}`
}

function digestOf(text: string): string {
  return hash('sha1', text, 'base64')
}
