import type { Server } from 'node:net'
import type { CallFacts, Meter } from '../contracts/context.ts'
import type { Link } from '../contracts/executor.ts'
import type { Box, Resource } from '../contracts/isolation.ts'
import type { Limits } from '../contracts/plan.ts'
import type { Spend, Truncation, Usage, UsageSource } from '../contracts/record.ts'
import { FairClock } from '../environments/clock/fair-clock.ts'
import { type LoadReader, loadReader } from '../environments/clock/load.ts'
import { ShortageWatch } from '../environments/open-files.ts'
import { addSpend, NO_SPEND, totalTokens, UNKNOWN_SPEND } from '../evidence/spend.ts'
import type { InvalidTrial } from '../validity/invalid-trial.ts'

const REFUSAL_GRACE_MS = 1000
/** Ten calls at 0.1 have reached a limit of 1, although their sum in floating point has not. */
const ROUNDING = 1e-9

/** Decides on one trial's limits, over all its sessions and their descendants. */
export class TrialMeter implements Meter {
  readonly #limits: Limits
  readonly #link: Link
  #stopper = new AbortController()
  readonly #spend: Partial<Record<UsageSource, Spend>> = {}
  readonly #incomplete = new Set<UsageSource>()
  readonly #admitted = { actions: 0, sessions: 0, model_calls: 0 }
  #truncation: Truncation | null = null
  #gatewayAsked = false
  /** True while the only ground for the truncation is the agent's own account. */
  #presumed = false
  /** What has been charged to the budget. Calls of unknown cost add nothing to it. */
  #charged = 0
  readonly #knownCost: Record<UsageSource, number> = { gateway: 0, agent: 0 }
  #estimatedTokens = 0
  #callFacts: CallFacts = {}
  /** The clock runs while nothing holds it. Between sessions the pipeline does. */
  #holds = 1
  #clock: FairClock
  /** The time of the steps before this one. */
  readonly #earlier = { countedMs: 0, givenBackMs: 0 }
  readonly #files = new ShortageWatch()
  #box: Box | undefined
  #grace: FairClock | undefined
  #starvation: InvalidTrial | null = null

  constructor(limits: Limits, link: Link) {
    this.#limits = limits
    this.#link = link
    this.#clock = this.#begin(limits.time)
  }

  /** Gives the next step of a task its own time. Every other limit is the whole trial's, and stays spent. */
  beginStep(seconds: number | undefined): void {
    this.finish()
    this.#earlier.countedMs = this.elapsedMs
    this.#earlier.givenBackMs = this.givenBackMs
    if (this.#truncation === 'time') {
      this.#truncation = null
      this.#stopper = new AbortController()
      this.#grace = undefined
    }
    this.#clock = this.#begin(seconds)
  }

  get signal(): AbortSignal {
    return this.#stopper.signal
  }

  get truncation(): Truncation | null {
    return this.#truncation
  }

  get elapsedMs(): number {
    return this.#earlier.countedMs + this.#clock.countedMs
  }

  /** The time that did not count, because the host did not keep up. */
  get givenBackMs(): number {
    return this.#earlier.givenBackMs + this.#clock.givenBackMs
  }

  get usage(): Usage {
    const source = this.#source
    const spend = source && this.#spend[source]
    if (!spend) return { ...UNKNOWN_SPEND, source: null, complete: false }
    const complete = !this.#incomplete.has(source)
    const nothingStated = source === 'gateway' && !complete && totalTokens(spend) === 0
    const counts = nothingStated ? { ...UNKNOWN_SPEND, model_calls: spend.model_calls } : spend
    return { ...counts, source, complete, ...(source === 'gateway' && this.#callFacts) }
  }

  admit(kind: 'actions' | 'sessions' | 'model_calls'): boolean {
    if (kind === 'model_calls') this.#gatewayAsked = true
    if (kind !== 'sessions') this.#clock.noteRequest()
    const reached = this.#reached(kind)
    if (reached === null) this.#admitted[kind]++
    else {
      this.#truncation ??= reached
      this.#presumed = false
      this.#startGrace()
    }
    return reached === null
  }

  report(source: UsageSource, spend: Spend): void {
    this.#clock.noteRequest()
    this.#spend[source] = addSpend(this.#spend[source] ?? NO_SPEND, spend)
    this.#knownCost[source] += spend.cost_usd ?? 0
    if (source !== this.#source) return
    this.#charge(source)
    const reached = source === 'agent' && this.#truncation === null ? this.#spent() : null
    if (reached) {
      this.#stop(reached)
      this.#presumed = true
    }
  }

  async awaitGrant(signal: AbortSignal): Promise<boolean> {
    const { grant } = this.#link.budget
    if (!grant) return true
    this.#clock.noteRequest()
    this.#clock.takeReading()
    return grant(signal).finally(this.pause())
  }

  refund(): void {
    this.#clock.noteRequest()
    this.#admitted.model_calls--
  }

  estimate(tokens: number, costUsd: number): void {
    this.#estimatedTokens += tokens
    this.#knownCost.gateway += costUsd
    this.#charge('gateway')
  }

  markIncomplete(source: UsageSource): void {
    this.#incomplete.add(source)
  }

  describeCalls(facts: CallFacts): void {
    this.#callFacts = facts
  }

  pause(): () => void {
    this.#hold()
    let held = true
    return () => {
      if (held) this.#release()
      held = false
    }
  }

  countConnections(server: Server): void {
    this.#files.count(server)
    server.on('connection', () => this.#clock.noteRequest())
  }

  /** Runs the clock during one session, whose programs are in `box`. */
  async time<End extends { completion: string | null }>(session: () => Promise<End>, box?: Box): Promise<End> {
    this.#box = box
    this.#release()
    const end = await session().finally(() => this.#hold())
    // The last call of a finished turn may reach a limit, and yet nothing was refused.
    if (this.#presumed && end.completion === 'end_turn') this.#truncation = null
    return end
  }

  /** Counts the time that a replayed reply took when it was live. False if the agent's time has then run out. */
  skipTime(ms: number): boolean {
    return this.#clock.advance(ms)
  }

  /** Stops the agent for a limit that is watched elsewhere. */
  stopFor(resource: Resource): void {
    this.#stop(resource)
    this.#presumed = false
  }

  /** Throws if the host has failed the trial: it starved the agent, or has lacked descriptors since this was last asked. */
  requireSoundHost(): void {
    const fault = this.#starvation ?? this.#files.takeFault()
    if (fault) throw fault
  }

  /** The agent's part is over. */
  finish(): void {
    this.#clock.close()
    this.#grace?.close()
    this.#link.signal.removeEventListener('abort', this.#cancel)
  }

  close(): void {
    this.finish()
    this.#files.close()
  }

  get #source(): UsageSource | null {
    const { gateway, agent } = this.#spend
    const wentAround = !this.#gatewayAsked && agent && (totalTokens(agent) > 0 || this.#knownCost.agent > 0)
    if (gateway && !wentAround) return 'gateway'
    return agent ? 'agent' : null
  }

  #begin(seconds = Infinity): FairClock {
    const { signal } = this.#link
    if (signal.aborted) this.#cancel()
    signal.addEventListener('abort', this.#cancel)
    return new FairClock(seconds * 1000, (fault) => {
      if (this.#truncation === null) this.#starvation = fault
      this.#stop('time')
    })
  }

  #charge(source: UsageSource): void {
    const due = this.#knownCost[source] - this.#charged
    if (due <= 0) return
    this.#charged += due
    this.#link.budget.spend(due)
  }

  #reached(kind: 'actions' | 'sessions' | 'model_calls'): Truncation | null {
    const over = (key: typeof kind): Truncation | null =>
      this.#admitted[key] >= (this.#limits[key] ?? Infinity) ? key : null
    // What the last call paid for may still be done, so spend does not refuse an action.
    if (kind === 'actions') return over('actions') ?? (this.signal.aborted ? this.#truncation : null)
    if (kind === 'model_calls')
      return (this.signal.aborted ? this.#truncation : null) ?? over('model_calls') ?? this.#spent()
    return this.#truncation ?? over('sessions') ?? over('actions') ?? this.#spent()
  }

  #spent(): Truncation | null {
    const { model_calls = Infinity, tokens = Infinity, cost_usd = Infinity } = this.#limits
    const source = this.#source ?? 'agent'
    const spend = this.#spend[source] ?? NO_SPEND
    if ((spend.model_calls ?? 0) >= model_calls) return 'model_calls'
    if (totalTokens(spend) + this.#estimatedTokens >= tokens) return 'tokens'
    if (this.#knownCost[source] >= cost_usd * (1 - ROUNDING)) return 'cost_usd'
    return this.#link.budget.exhausted ? 'budget' : null
  }

  /** The agent has a moment to see the refusal, and to end by itself. */
  #startGrace(): void {
    if (this.#grace) return
    this.#grace = new FairClock(REFUSAL_GRACE_MS, () => this.#stopper.abort())
    this.#grace.start(this.#loadFromNow())
  }

  #loadFromNow(): LoadReader {
    const read = this.#box ? loadReader(this.#box) : () => null
    read()
    return read
  }

  #hold(): void {
    if (this.#holds++ === 0) this.#clock.stop()
  }

  #release(): void {
    if (--this.#holds === 0) this.#clock.start(this.#loadFromNow())
  }

  #stop(reason: Truncation): void {
    this.#truncation ??= reason
    this.#stopper.abort()
  }

  readonly #cancel = (): void => {
    this.#truncation = 'cancelled'
    this.#presumed = false
    this.#stopper.abort()
  }
}
