import type { ServerResponse } from 'node:http'
import type { JsonObject } from '../contracts/json.ts'
import type { CallTiming } from '../contracts/replay.ts'
import { messageOf } from '../input/errors.ts'
import { asObject, isObject } from '../input/json.ts'
import { isOverlong } from '../providers/errors.ts'
import { withoutKey } from '../providers/keys.ts'
import type { ModelRequest } from './admission.ts'
import { backOff, timeToWait, waitForTurn } from './backoff.ts'
import { type Blame, describeFailure } from './blame.ts'
import { objectsIn, readBody } from './bodies.ts'
import { causeOf, type Failure, failureInStream } from './causes.ts'
import { chargeCall } from './charge.ts'
import type { Contact } from './contact.ts'
import { Reading } from './reading.ts'
import { Refusal } from './refusal.ts'
import { relay } from './relay.ts'
import { replyHeaders, send } from './send.ts'
import type { ServedModels } from './served-models.ts'
import type { GatewaySettings } from './settings.ts'
import { CallTimer, type Silences } from './silence.ts'
import { asIncoming, type Incoming, Taping } from './taped.ts'
import type { CallTrace, CallTrajectory } from './trajectory/index.ts'

/** After this many 429s in a row, the agent gets to see them. */
const HIDDEN_429S = 5
/** After this many, its clock runs while it waits, so that an agent that never gives up still ends. */
const UNTIMED_429S = 10
/** How long a reply is still read after the agent has left, if only its usage is to come. */
const TRAILER_MS = 2000

/** What the calls of one trial share. */
export interface Traffic {
  settings: GatewaySettings
  blame: Blame
  silences: Silences
  served: ServedModels
  contact: Contact
  /** Set while the gateway writes the agent's trajectory. */
  trajectory: CallTrajectory | null
  /** How many 429s have come since the provider last said anything else. */
  throttled: number
}

/** One request of the agent's, from the wait for its turn until it is counted. */
export class Call {
  /** For the log. */
  readonly facts: JsonObject = {}
  readonly #traffic: Traffic
  readonly #number: number
  readonly #request: ModelRequest
  readonly #response: ServerResponse
  readonly #reading: Reading
  readonly #trace: CallTrace | null
  readonly #taping: Taping | null
  readonly #gone = new AbortController()
  readonly #hangUp = new AbortController()
  #timer = new CallTimer()
  #events = 0
  #counted = false

  constructor(traffic: Traffic, number: number, request: ModelRequest, json: JsonObject, response: ServerResponse) {
    this.#traffic = traffic
    this.#number = number
    this.#request = request
    this.#response = response
    this.#reading = new Reading(request.endpoint.format)
    this.#trace = request.endpoint.free ? null : (traffic.trajectory?.open(request.endpoint.format, json) ?? null)
    this.#taping = Taping.of(traffic.settings, request, json)
    const leave = (): void => {
      if (response.writableEnded) return
      this.#gone.abort()
      // Hanging up stops the model, and the bill.
      setTimeout(() => this.#hangUp.abort(), this.#reading.finished && !this.#reading.closed ? TRAILER_MS : 0)
    }
    if (response.destroyed) leave()
    else response.once('close', leave)
  }

  async run(): Promise<void> {
    const taping = this.#taping
    if (!taping?.call.mayReplay || !(await this.#replay(taping))) await this.#callProvider()
    taping?.end(this.facts, this.#reading, this.#request, this.#timer)
  }

  /** A replayed call is judged by how it went when it was live. */
  get #timing(): CallTiming {
    return this.#taping?.call.recordedTiming ?? this.#timer
  }

  /** False if the provider has to answer. A replayed call is admitted, read and counted like any other. */
  async #replay(taping: Taping): Promise<boolean> {
    if (this.#gone.signal.aborted) return true
    this.#admit()
    const played = await taping.call.play(this.#gone.signal, this.#hangUp.signal)
    if (played === 'live' || played === 'refused') {
      if (!this.#request.endpoint.free) this.#traffic.settings.meter.refund()
      if (played === 'live') return false
      throw new Refusal(402, 'the recording has no reply to this call, and this run pays for none')
    }
    taping.isReplayed = true
    this.facts.replayed = true
    if (played === 'left') this.#abandon()
    else await this.#try(asIncoming(played))
    return true
  }

  async #callProvider(): Promise<void> {
    do {
      await this.#wait()
      await this.#awaitGrant()
      if (this.#gone.signal.aborted) return
      this.#admit()
    } while ((await this.#try()) === 'again')
  }

  #admit(): void {
    const { meter } = this.#traffic.settings
    if (!this.#request.endpoint.free && !meter.admit('model_calls'))
      throw new Refusal(402, `the trial has been stopped: ${meter.truncation}`)
  }

  async #wait(): Promise<void> {
    const { settings, throttled, blame } = this.#traffic
    if (timeToWait(settings.upstream.baseUrl) === 0) return
    const started = performance.now()
    const resume = throttled <= UNTIMED_429S ? settings.meter.pause() : null
    await waitForTurn(settings.upstream.baseUrl, this.#gone.signal)
    resume?.()
    this.facts.waited_ms = Number(this.facts.waited_ms ?? 0) + Math.round(performance.now() - started)
    if (this.#gone.signal.aborted && !blame.error())
      this.#note({ status: 429, error: { message: 'the agent gave up while the rate limit was waited out' } })
  }

  async #awaitGrant(): Promise<void> {
    const { settings, blame } = this.#traffic
    const { signal } = this.#gone
    if (this.#request.endpoint.free || signal.aborted || (await settings.meter.awaitGrant(signal))) return
    if (!blame.error())
      this.#note({ status: 503, error: { message: 'the agent gave up while its worker could not reach the budget' } })
  }

  async #try(played?: Incoming): Promise<'again' | 'over'> {
    const { upstream } = this.#traffic.settings
    const { throttled } = this.#traffic
    this.#timer = new CallTimer()
    let accepted = false
    try {
      this.#taping?.start()
      const reply = played ?? (await send(upstream, this.#request, this.#hangUp.signal))
      this.#taping?.hearHead(reply.statusCode, reply.headers, this.#timer.elapsedMs)
      if (reply.statusCode >= 300) return await this.#passError(reply, throttled)
      accepted = true
      this.#traffic.throttled = 0
      this.#reading.addHeaders(reply.headers)
      await relay(reply, this.#response, {
        reading: this.#reading,
        key: upstream.key,
        streams: this.#request.streams,
        hidesUsage: this.#request.bodyWithUsage !== null,
        gone: this.#gone.signal,
        timer: this.#timer,
        onText: (text) => this.#taping?.hear(text),
        onJson: (json) => {
          this.#reading.add(json)
          this.#trace?.read(json)
        },
        onEvent: () => this.#events++,
        onRead: () => this.#count(this.#failureInReply()),
      })
    } catch (error) {
      const reason = messageOf(error) || asObject(error).code
      const message = `the connection to ${new URL(upstream.baseUrl).host} failed: ${reason}`
      if (this.#hangUp.signal.aborted) this.#abandon()
      else if (accepted) {
        this.#count({ status: null, error: { message } })
        this.#response.destroy()
      } else {
        this.#fail({ status: null, error: { message } })
        throw new Refusal(502, message)
      }
    }
    return 'over'
  }

  async #passError(
    { statusCode: status, headers, body }: Incoming,
    throttledBefore: number,
  ): Promise<'again' | 'over'> {
    const traffic = this.#traffic
    const { key, baseUrl } = traffic.settings.upstream
    const given = (await readBody(body, headers).finally(() => body.destroy()))?.toString() ?? ''
    const text = withoutKey(given, key)
    this.#taping?.hear(text)
    const [json = {}] = objectsIn(text)
    const error = isObject(json.error) ? json.error : { message: json.error ?? json.message ?? text }
    // Mistral and older versions of vLLM put the error's fields at the top level.
    const failure = { status, error, isPage: !isObject(json.error) && json.object !== 'error' }
    this.#fail(failure)
    if (
      this.#request.bodyWithUsage &&
      !this.facts.replayed &&
      [400, 422].includes(status) &&
      text.includes('stream_options')
    ) {
      this.#request.bodyWithUsage = null
      return 'again'
    }
    const throttled =
      status === 429 && !this.#request.endpoint.free && traffic.blame.isProviders(failure, this.#request)
    if (!throttled) traffic.throttled = 0
    else if (backOff(baseUrl, headers, error, throttledBefore)) {
      // Calls that were sent together are turned down together, and that is one 429.
      traffic.throttled = Math.max(traffic.throttled, throttledBefore + 1)
      if (traffic.throttled <= HIDDEN_429S) return 'again'
    }
    this.#response.writeHead(status, replyHeaders(headers, key, true)).end(text)
    return 'over'
  }

  #failureInReply(): Failure | null {
    const { error, finished } = this.#reading
    if (error) return failureInStream(error)
    return finished || this.#request.endpoint.free
      ? null
      : { status: null, error: { message: "the provider's reply is cut short or unreadable" } }
  }

  /** The provider turned the call down, or never got it: it costs nothing. */
  #fail(failure: Failure): void {
    if (!this.#request.endpoint.free) this.#traffic.settings.meter.refund()
    this.#traffic.silences.add(this.#timing, false)
    this.#note(failure)
    this.#trace?.fail(describeFailure(failure))
  }

  /** The provider took the call on. */
  #count(failure: Failure | null): void {
    if (this.#counted) return
    this.#traffic.silences.add(this.#timing, !failure && !this.#request.endpoint.free)
    this.#note(failure)
    this.#conclude(failure)
  }

  /** A call that was left may be billed. Before any event it says nothing about the provider, unless that has hung. */
  #abandon(): void {
    if (this.#counted) return
    const { silences, settings } = this.#traffic
    const { error, finished } = this.#reading
    this.facts.abandoned = true
    this.#timer.leave()
    const leaving = { begun: this.#events > 0, timedOut: settings.meter.truncation === 'time' }
    const hang = finished ? null : silences.afterLeaving(this.#request, this.#timer.silentMs, leaving)
    silences.add(this.#timing, finished && !error)
    const failure = error ? failureInStream(error) : hang
    if (failure || leaving.begun) this.#note(failure)
    this.#conclude(failure)
  }

  #conclude(failure: Failure | null): void {
    this.#counted = true
    const { settings, served, contact } = this.#traffic
    const { endpoint, model: asked } = this.#request
    if (endpoint.free) return
    const { model, finished } = this.#reading
    const charge = chargeCall(settings, this.#request, this.#reading, this.#events, this.#taping)
    Object.assign(this.facts, { served_model: model ?? undefined, ...charge })
    if (model) served.add(asked, model)
    const isAnswer = !failure && (finished || this.#events > 0)
    if (isAnswer && endpoint.format !== 'embeddings' && settings.models.includes(asked)) contact.noteReply(finished)
    this.#trace?.end(`${settings.upstream.provider}/${model ?? asked}`, charge.usage)
    if (failure) this.#trace?.fail(describeFailure(failure))
  }

  #note(failure: Failure | null): void {
    const { blame, contact } = this.#traffic
    this.facts.error = failure ? describeFailure(failure) : undefined
    this.facts.blame = failure ? (blame.isProviders(failure, this.#request) ? 'provider' : 'agent') : undefined
    blame.note(this.#number, this.#request, failure)
    if (!failure) return
    contact.noteRefusal(describeFailure(failure))
    const isOwnPrompt = this.facts.blame === 'agent' && isOverlong(failure.status, JSON.stringify(failure.error))
    if (isOwnPrompt || causeOf(failure, this.#request) === 'prompt') contact.noteBadPrompt()
  }
}
