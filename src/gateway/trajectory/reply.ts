import type { Item } from './dialect.ts'

/** About twice the most that a model writes in one reply. */
const MAX_CHARACTERS = 2 ** 20

/** A model's reply, put together from the pieces of its stream. What comes after its size limit is left out. */
export class Reply {
  stopReason: string | null = null
  isCut = false
  readonly items: Item[] = []
  /** The newest part under each of the keys by which a stream tells its parts apart. */
  readonly #positions = new Map<unknown, number>()
  #room = MAX_CHARACTERS

  get(key: unknown): Item | undefined {
    return this.items[this.#positions.get(key) ?? -1]
  }

  start(key: unknown, item: Item): void {
    if (this.#fits(sizeOf(item))) this.#positions.set(key, this.items.push(item) - 1)
  }

  replace(key: unknown, item: Item): void {
    const position = this.#positions.get(key)
    if (position === undefined) this.start(key, item)
    else if (this.#fits(sizeOf(item) - sizeOf(this.get(key)))) this.items[position] = item
  }

  /** Continues a part's text, or the arguments of a tool call, which come as pieces of JSON. */
  append(key: unknown, piece: unknown): void {
    const part = this.get(key)
    if (!part || typeof piece !== 'string' || !piece || !this.#fits(piece.length)) return
    if (part.role !== 'tool_call') part.text += piece
    else part.arguments = (typeof part.arguments === 'string' ? part.arguments : '') + piece
  }

  /** Continues the reply's one text or its one reasoning, for APIs that do not number their parts. */
  say(role: 'assistant' | 'reasoning', piece: unknown): void {
    if (piece && !this.get(role)) this.start(role, { role, text: '' })
    this.append(role, piece)
  }

  #fits(size: number): boolean {
    this.isCut ||= size > this.#room
    if (!this.isCut) this.#room -= size
    return !this.isCut
  }
}

function sizeOf(item: Item | undefined): number {
  return JSON.stringify(item ?? null).length
}
