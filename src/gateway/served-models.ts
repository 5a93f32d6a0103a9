import type { Usage } from '../contracts/record.ts'
import { isSameModel } from '../providers/model-names.ts'
import { MAX_NAME_LENGTH } from './admission.ts'

/** A server that makes up a name for each reply must not grow the record. */
const MAX_NAMES = 20

/** The models that answered a trial's calls. */
export class ServedModels {
  readonly #allowed: string[]
  readonly #all = new Set<string>()
  readonly #byAsked = new Map<string, Set<string>>()

  /** `allowed` holds the agent's own model and those of `allow.models`. */
  constructor(allowed: string[]) {
    this.#allowed = allowed
  }

  get facts(): Pick<Usage, 'served_models' | 'served_for'> {
    if (this.#all.size === 0) return {}
    const byAsked = [...this.#byAsked].map(([asked, names]) => [asked, [...names].sort()])
    return { served_models: [...this.#all].sort(), served_for: Object.fromEntries(byAsked) }
  }

  add(asked: string, name: string): void {
    const served = name.slice(0, MAX_NAME_LENGTH)
    if (this.#all.size < MAX_NAMES) this.#all.add(served)
    // A side model is not what is measured, and the suite has agreed to a fallback that it lists.
    const isAgreed = !isSameModel(asked, served) && this.#allowed.some((id) => isSameModel(id, served))
    if (isAgreed || !this.#allowed.includes(asked)) return
    const names = this.#byAsked.get(asked) ?? new Set()
    if (names.size < MAX_NAMES) this.#byAsked.set(asked, names.add(served))
  }
}
