import type { Usage } from '../contracts/record.ts'

/** The models that answered over many trials, by the model that was asked for. */
export class ServedTally {
  readonly #byAsked = new Map<string, Set<string>>()

  add({ served_for = {} }: Usage): void {
    for (const [asked, names] of Object.entries(served_for))
      this.#byAsked.set(asked, new Set([...(this.#byAsked.get(asked) ?? []), ...names]))
  }

  list(): { asked: string; served: string[] }[] {
    return [...this.#byAsked.keys()]
      .sort()
      .map((asked) => ({ asked, served: [...(this.#byAsked.get(asked) ?? [])].sort() }))
  }
}
