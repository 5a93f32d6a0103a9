import type { JsonObject } from '../../contracts/json.ts'
import { modelIdOf, type Setup } from '../setup.ts'
import { type Selectors, selectorIn } from './selectors.ts'

/** Gives an agent its model, and follows which one it has. */
export class ModelChoice {
  /** The model to record. Null if nothing shows that the agent has the suite's. */
  model: string | null
  readonly #setup: Setup
  /** The agent's own name for the suite's model, once that is selected. */
  #selected: string | null = null

  constructor(setup: Setup) {
    this.#setup = setup
    this.model = setup.agent.model
  }

  /** Agents name a model with or without its provider. */
  async choose(selectors: Selectors): Promise<void> {
    const { agent, session } = this.#setup
    if (agent.model === null) return
    const selector = selectors.find('model')
    let known = false
    if (selector) {
      const values = [selector.current, ...selector.choices.map(({ value }) => value)]
      const value = values.includes(agent.model) ? agent.model : modelIdOf(agent)
      // Until the agent has agreed, a fault must not be recorded under this model either.
      this.model = null
      known = await selectors.select('model', selector, value)
      this.#selected = value
    }
    // The gateway refuses other models, so behind it the agent's word is not needed.
    this.model = known || session.model ? agent.model : null
  }

  /** An agent may change its model by itself, as when it falls back on a smaller one. */
  update({ sessionUpdate, configOptions }: JsonObject): void {
    if (sessionUpdate !== 'config_option_update' || this.#selected === null) return
    const current = selectorIn(configOptions, 'model')?.current
    if (current && current !== this.#selected) this.model = current
  }
}
