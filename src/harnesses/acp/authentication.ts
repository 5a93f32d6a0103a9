import { setTimeout as sleep } from 'node:timers/promises'
import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'
import { type Connection, describeError } from './connection.ts'

export const AUTH_REQUIRED = -32000
/** A method that takes longer than this is waiting for a person. */
const METHOD_SECONDS = 20
/** ACP does not say which methods read a key from the environment, so their id, name or type has to. */
const READS_A_KEY = /key|token|(?<![a-z])env/i

/** Signs an agent in by the methods that it lists in its reply to `initialize`. */
export class Authentication {
  readonly #agent: Connection['agent']
  readonly #offered: JsonObject[]
  #untried: string[]

  constructor({ agent }: Connection, hello: JsonObject) {
    this.#agent = agent
    // A terminal method is a program for a person to run, and must not be sent to `authenticate`.
    this.#offered = asObjects(hello.authMethods).filter(({ id, type }) => asText(id) && type !== 'terminal')
    const byKey = this.#offered.filter(({ id, name, type }) => READS_A_KEY.test([id, name, type].join(' ')))
    this.#untried = (byKey.length > 0 ? byKey : this.#offered).map(({ id }) => String(id))
  }

  /** Uses the method that the suite names, and no other from then on. */
  async use(methodId: string): Promise<void> {
    this.#untried = []
    const ids = this.#offered.map(({ id }) => id)
    if (!ids.includes(methodId))
      throw new Error(`"auth_method" is "${methodId}", but the agent offers ${JSON.stringify(ids)}`)
    await this.#signIn(methodId)
  }

  /** Sends a request. While the agent asks for authentication and `canRepeat` holds, it tries a method and sends it again. */
  async send<Reply>(request: () => Promise<Reply>, canRepeat = (): boolean => true): Promise<Reply> {
    try {
      return await request()
    } catch (error) {
      if (asObject(error).code !== AUTH_REQUIRED || !canRepeat()) throw error
      const failures: string[] = []
      for (let method = this.#untried.shift(); method; method = this.#untried.shift()) {
        const failure = await this.#signIn(method).then(() => null, describeError)
        if (failure === null) return this.send(request, canRepeat)
        failures.push(failure)
      }
      throw Object.assign(new Error([describeError(error), ...failures].join('; ')), { code: AUTH_REQUIRED })
    }
  }

  async #signIn(methodId: string): Promise<void> {
    const reply = this.#agent.request('authenticate', { methodId }).then(() => null, describeError)
    const late = sleep(METHOD_SECONDS * 1000, `no answer in ${METHOD_SECONDS} s`, { ref: false })
    const failure = await Promise.race([reply, late])
    if (failure !== null) throw new Error(`authentication by "${methodId}" failed: ${failure}`)
  }
}
