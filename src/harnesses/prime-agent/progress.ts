import type { JsonObject } from '../../contracts/json.ts'
import type { Spend } from '../../contracts/record.ts'
import { addSpend } from '../../evidence/spend.ts'
import { asAmount, asObject, asObjects, asText } from '../../input/json.ts'
import { failed, isBetweenAgents, spendOf, textOf } from './messages.ts'

/** Takes an answered model call, and the timestamp that it has in both the stream and the file. */
export type OnCall = (spend: Spend, time: number) => void

/** Where one conversation stands, from its messages. It holds none of them. */
export class Progress {
  /** Of the last assistant message. */
  stopReason: string | null = null
  /** As `stopReason`, but passing over `aborted`, which Prime appends as it shuts down. */
  ownStopReason: string | null = null
  errorMessage: string | null = null
  finalText: string | null = null
  usage: Spend | null = null
  /** What it is waiting for. */
  awaiting: 'model' | 'tool' | null = null
  /** True if a call was broken off, which the provider may bill although Prime counts nothing. */
  undercounted = false
  /** Why the kernel did not start. Only the first cell counts, since the model may break it later. */
  kernelFault: string | null = null
  #results = 0
  #openCalls = 0
  readonly #onCall: OnCall

  constructor(onCall: OnCall) {
    this.#onCall = onCall
  }

  add(message: JsonObject): void {
    if (message.role === 'assistant') this.#respond(message)
    else if (message.role === 'toolResult') this.#result(message)
    else if (message.role === 'user' || isBetweenAgents(message)) this.awaiting ??= 'model'
  }

  #result(message: JsonObject): void {
    this.awaiting = --this.#openCalls > 0 ? 'tool' : 'model'
    if (this.#results++ > 0 || message.isError !== true || 'status' in asObject(message.details)) return
    if (textOf(message).startsWith('PRIME_AGENT_KERNEL_PYTHON')) this.kernelFault = textOf(message)
  }

  #respond(message: JsonObject): void {
    const blocks = asObjects(message.content)
    this.stopReason = asText(message.stopReason)
    this.#openCalls = failed(message) ? 0 : blocks.filter(({ type }) => type === 'toolCall').length
    this.awaiting = this.#openCalls > 0 ? 'tool' : null
    if (this.stopReason !== 'aborted') {
      this.ownStopReason = this.stopReason
      this.errorMessage = asText(message.errorMessage)
    }
    if (!failed(message)) this.finalText = textOf(message) || this.finalText
    const spend = spendOf(message)
    if (!spend)
      this.undercounted ||= this.stopReason === 'aborted' || blocks.some((block) => block.type !== 'text' || block.text)
    else {
      this.usage = this.usage ? addSpend(this.usage, spend) : spend
      this.#onCall(spend, asAmount(message.timestamp) ?? 0)
    }
  }
}
