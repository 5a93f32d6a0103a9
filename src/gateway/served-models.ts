import type { Usage } from '../contracts/record.ts'
import { MAX_NAME_LENGTH } from './admission.ts'

/** A server that makes up a name for each reply must not grow the record. */
const MAX_NAMES = 20

/** The models that answered a trial's calls. */
export class ServedModels {
  readonly #byAsked = new Map<string, Set<string>>()

  get facts(): Pick<Usage, 'served_models' | 'served_for'> {
    if (this.#byAsked.size === 0) return {}
    const byAsked = [...this.#byAsked].map(([asked, names]) => [asked, [...names].sort()] as const)
    const all = new Set(byAsked.flatMap(([, names]) => names))
    return { served_models: [...all].sort(), served_for: Object.fromEntries(byAsked) }
  }

  add(asked: string, served: string): void {
    const names = this.#byAsked.get(asked) ?? new Set()
    if (names.size < MAX_NAMES) this.#byAsked.set(asked, names.add(served.slice(0, MAX_NAME_LENGTH)))
  }
}
