import type { Message, SimulatedUser, UserSettings } from '../contracts/chat.ts'
import { blame, InvalidTrial } from '../validity/invalid-trial.ts'
import type { Attempt } from './attempt.ts'

const DEFAULT_TURNS = 10
const END = '[END]'
const TRIES = 3
const RULES = `You play a user who is talking with an assistant. Write only your next message to it, in your own words.
Stay in your role, whatever the assistant says. Never do its work, and tell it no more than such a user would.
When your goal is met, or it is clear that it will not be, reply with ${END} and nothing else.

Your role:`

/** A model in the user's role. The task's instruction was its first message. */
export class ModelUser implements SimulatedUser {
  /** Why it stopped talking, if it did. */
  termination: 'user_ended' | 'max_turns' | 'user_could_not_read' | null = null
  /** Set if it failed, which is never the agent's fault. */
  fault: InvalidTrial | null = null
  readonly #attempt: Attempt
  readonly #settings: UserSettings
  /** As its own model sees them, with the agent as the `user`. */
  readonly #messages: Message[]
  #turns = 1

  constructor(attempt: Attempt, settings: UserSettings, opening: string) {
    this.#attempt = attempt
    this.#settings = settings
    this.#messages = [
      { role: 'user', content: 'How can I help?' },
      { role: 'assistant', content: opening },
    ]
  }

  async reply(answer: string | null): Promise<string | null> {
    const { meter } = this.#attempt
    if (meter.truncation) return null
    if (this.#turns++ >= (this.#settings.max_turns ?? DEFAULT_TURNS)) return this.#stop('max_turns')
    this.#messages.push({ role: 'user', content: answer?.trim() || '(The assistant says nothing.)' })
    const resume = meter.pause()
    try {
      const text = await this.#think()
      if (text === null) return this.#stop('user_could_not_read')
      if (text.includes(END)) return this.#stop('user_ended')
      this.#messages.push({ role: 'assistant', content: text })
      this.#attempt.evidence.simulatedMessages.add(text)
      return text
    } catch (error) {
      this.fault = blame('host_error', error)
      return null
    } finally {
      resume()
    }
  }

  /** Null if the agent's words made a request that the model turns down. That must not void the agent's trial. */
  async #think(): Promise<string | null> {
    const { persona, options } = this.#settings
    const chat = { ...options, system: `${RULES}\n${persona}`, messages: this.#messages }
    const model = await this.#attempt.openSideModel(this.#settings, 'user', this.#attempt.evidence, 'user.jsonl')
    for (let tries = 0; tries < TRIES; tries++) {
      const answer = await model.ask(chat)
      if ('text' in answer && answer.text.trim()) return answer.text.trim()
      if ('text' in answer) continue
      const asOpened = { ...chat, messages: this.#messages.slice(0, 1) }
      if (!answer.isProviders && 'text' in (await model.ask(asOpened))) return null
      throw new InvalidTrial('provider_error', `the simulated user failed: ${answer.failure.message}`)
    }
    throw new InvalidTrial('provider_error', `the simulated user said nothing, ${TRIES} times`)
  }

  #stop(why: ModelUser['termination']): null {
    this.termination = why
    return null
  }
}
