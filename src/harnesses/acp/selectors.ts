import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'
import { type Connection, describeError } from './connection.ts'

type Kind = 'mode' | 'model' | 'thought_level'

export interface Choice {
  value: string
  /** Its name and description, for people. */
  label: string
}

/** A setting of a session that has one of several values. */
export interface Selector {
  current: string | null
  choices: Choice[]
  /** The config option behind it. Null if the agent has only the request of that setting's own. */
  configId: string | null
}

/** Agents from before config options give each setting a field of `session/new`, and a request. */
const OWN_REQUESTS = {
  mode: { field: 'modes', current: 'currentModeId', list: 'availableModes', id: 'id', parameter: 'modeId' },
  model: { field: 'models', current: 'currentModelId', list: 'availableModels', id: 'modelId', parameter: 'modelId' },
}

type OldKind = keyof typeof OWN_REQUESTS

/** The settings of a session, in either of the two forms in which agents offer them. */
export class Selectors {
  readonly #agent: Connection['agent']
  readonly #session: JsonObject
  #configOptions: unknown

  /** `session` is the reply to `session/new`. */
  constructor({ agent }: Connection, session: JsonObject) {
    this.#agent = agent
    this.#session = session
    this.#configOptions = session.configOptions
  }

  find(kind: Kind): Selector | null {
    return selectorIn(this.#configOptions, kind) ?? (kind === 'thought_level' ? null : ownSelector(this.#session, kind))
  }

  /** Throws if the agent refuses, or says that it has another value. True if it is known to have this one. */
  async select(kind: Kind, { current, choices, configId }: Selector, value: string): Promise<boolean> {
    if (current === value) return true
    const values = choices.map((choice) => choice.value)
    const fault = (why: string): Error =>
      new Error(`it did not take the ${kind} "${value}": ${why}. It offers ${JSON.stringify(values)}`)
    const reply = await this.#request(kind, configId, value).catch((error) => {
      throw fault(describeError(error))
    })
    const { configOptions } = asObject(reply)
    if (asObjects(configOptions).length > 0) this.#configOptions = configOptions
    const stated = selectorIn(configOptions, kind)?.current ?? null
    if (stated !== null && stated !== value) throw fault(`it has "${stated}"`)
    return stated === value || values.includes(value)
  }

  #request(kind: Kind, configId: string | null, value: string): Promise<unknown> {
    const sessionId = String(this.#session.sessionId)
    if (configId !== null) return this.#agent.request('session/set_config_option', { sessionId, configId, value })
    return this.#agent.request(`session/set_${kind}` as string, {
      sessionId,
      [OWN_REQUESTS[kind as OldKind].parameter]: value,
    })
  }
}

/** The category of a config option is optional, so its id may have to say what it is. */
export function selectorIn(configOptions: unknown, kind: Kind): Selector | null {
  const options = asObjects(configOptions)
  const option = options.find(({ category }) => category === kind) ?? options.find(({ id }) => id === kind)
  if (!option) return null
  const items = asObjects(option.options).flatMap((item) => (item.options ? asObjects(item.options) : [item]))
  return { current: asText(option.currentValue), choices: choicesOf(items, 'value'), configId: String(option.id) }
}

function ownSelector(session: JsonObject, kind: OldKind): Selector | null {
  const { field, current, list, id } = OWN_REQUESTS[kind]
  if (!session[field]) return null
  const state = asObject(session[field])
  return { current: asText(state[current]), choices: choicesOf(asObjects(state[list]), id), configId: null }
}

function choicesOf(items: JsonObject[], key: string): Choice[] {
  return items.map((item) => ({ value: String(item[key]), label: [item.name, item.description].join(' ') }))
}
