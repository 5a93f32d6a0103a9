import type { JsonObject } from './json.ts'
import type { Thinking } from './providers.ts'
import type { ModelCompletion, ProviderError } from './record.ts'

/** A model that is no agent's: a judge's, a verifier's or a simulated user's. */
export interface ModelChoice {
  /** `provider/id`. */
  model: string
  base_url?: string | null
}

/** The `options` of a judge, a simulated user and the `model` harness. */
export interface ChatOptions {
  temperature?: number
  max_tokens?: number
  /** More fields for the request, in the provider's own form. */
  body?: JsonObject
}

export interface Message {
  role: 'user' | 'assistant'
  content: string
}

/** One call with no tools, in no provider's form. */
export interface Chat extends ChatOptions {
  system?: string
  thinking?: Thinking
  messages: Message[]
  /** The JSON Schema that the reply must follow. */
  schema?: JsonObject
}

export type Answer =
  | { text: string; completion: ModelCompletion }
  /** Unless it is the provider's, the request itself brought it about, as one that is too long does. */
  | { failure: ProviderError; isProviders: boolean }

/** A gateway for a model that is no agent's. Its calls are counted apart from the agent's, and against the budget. */
export interface SideModel {
  /** Tries again while the provider fails. Throws `InvalidTrial` if the budget has run out or the trial is cancelled. */
  ask(chat: Chat): Promise<Answer>
  /** For a program: the gateway's `host:port`, and the variables that lead there. They replace any of its `secrets` that is the key. */
  listen(secrets: string[]): Promise<{ host: string; env: Record<string, string> }>
  /** Gives the provider's failure, if the last call met one. Throws as `ask` does. */
  close(): Promise<ProviderError | null>
}

/** Talks with the agent in the place of a person. */
export interface SimulatedUser {
  /** Takes the agent's answer, and gives the user's next message. Null ends the conversation. */
  reply(answer: string | null): Promise<string | null>
}

/** The `user` key. */
export interface UserSettings extends ModelChoice {
  persona: string
  max_turns?: number
  options?: ChatOptions
}
