import { availableParallelism } from 'node:os'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { Load, LoadReader } from './load.ts'
import { type RunnerTime, runnerTime, watchRunner } from './runner-time.ts'

/** The load is read about so many times within a limit, and never for a program that ends sooner. */
const READINGS = { perLimit: 50, leastMs: 100, mostMs: 1000 }
/** A clock spends at most this share of the time on its readings, however many threads there are to read. */
const READING_SHARE = 0.02
/** A starved program would otherwise near its limit in ever smaller steps. */
const LEAST_STEP_MS = 10
/** A crowded processor earns at most so many limits, and these milliseconds. */
const MOST_GIVEN_BACK = { limits: 10, ms: 60_000 }

let openClocks = 0

/**
 * Counts the time in which the host kept up, and gives the rest back. A program is owed one core. It loses the time in
 * which this process was paused, and the time in which it had less than that core and was waiting for one or for us.
 */
export class FairClock {
  readonly #limitMs: number
  readonly #onEnd: (fault: InvalidTrial | null) => void
  #readLoad: LoadReader = () => null
  /** The stretch that is being timed. Null while the clock is stopped. */
  #since: (RunnerTime & { at: number }) | null = null
  #countedMs = 0
  #pausedMs = 0
  #starvedMs = 0
  #wasServed = false
  /** Our delay in the last stretch, if no request was served in it. A request that it held up comes in this one. */
  #unclaimedDelayMs = 0
  #readingMs = 0
  #mostClocks = 0
  #hasEnded = false
  #timer: NodeJS.Timeout | undefined
  #unwatch: (() => void) | null = null

  /** `onEnd` is called once: at the limit, or with a fault when too much has been given back. */
  constructor(limitMs: number, onEnd: (fault: InvalidTrial | null) => void) {
    this.#limitMs = limitMs
    this.#onEnd = onEnd
  }

  /** It steps back when a reading shows that time was lost. */
  get countedMs(): number {
    if (!this.#since) return this.#countedMs
    const pausedMs = runnerTime().pausedMs - this.#since.pausedMs
    return this.#countedMs + Math.max(0, performance.now() - this.#since.at - pausedMs)
  }

  get givenBackMs(): number {
    return this.#pausedMs + this.#starvedMs
  }

  /** Says that the program has asked something of this process, or has just been answered, so that our delays are its loss too. */
  noteRequest(): void {
    this.#wasServed = true
  }

  /** Counts time that never passed. False if the limit is then reached. */
  advance(ms: number): boolean {
    this.#countedMs += ms
    if (this.countedMs < this.#limitMs) return true
    // A reading may still give some of the time back.
    if (this.#since && !this.#hasEnded) {
      clearTimeout(this.#timer)
      this.#check()
    }
    return !this.#hasEnded
  }

  /** The first reading of the load must cover no more than the time from now on. */
  start(readLoad: LoadReader): void {
    this.#readLoad = readLoad
    if (!this.#unwatch) {
      this.#unwatch = watchRunner()
      openClocks++
    }
    this.#since = { ...runnerTime(), at: performance.now() }
    this.#schedule()
  }

  /** For a stop while the program goes on. Without a reading, all the time since the last one would count. */
  takeReading(): void {
    if (this.#since) this.#settle(this.#readLoad())
  }

  stop(): void {
    clearTimeout(this.#timer)
    this.#settle(null)
    this.#since = null
  }

  close(): void {
    this.stop()
    this.#hasEnded = true
    if (this.#unwatch) openClocks--
    this.#unwatch?.()
    this.#unwatch = null
  }

  #schedule(): void {
    if (this.#hasEnded) return
    const usualMs = Math.min(READINGS.mostMs, Math.max(READINGS.leastMs, this.#limitMs / READINGS.perLimit))
    const leftMs = Math.max(this.#limitMs - this.#countedMs, this.#starvedMs > 0 ? LEAST_STEP_MS : 0)
    this.#timer = setTimeout(() => this.#check(), Math.min(leftMs, Math.max(usualMs, this.#readingMs / READING_SHARE)))
  }

  #check(): void {
    const began = process.cpuUsage()
    this.#settle(this.#readLoad())
    const { user, system } = process.cpuUsage(began)
    this.#readingMs = (user + system) / 1000
    // Our own trials may all be at work at once, and each then has to wait for its share.
    this.#mostClocks = Math.max(this.#mostClocks, openClocks)
    const limits = MOST_GIVEN_BACK.limits + this.#mostClocks / availableParallelism()
    if (this.#countedMs >= this.#limitMs) this.#end(null)
    else if (this.#starvedMs > MOST_GIVEN_BACK.ms + limits * this.#limitMs) this.#end(this.#starvation())
    else this.#schedule()
  }

  /** Divides the stretch up to now into what counts and what is given back. */
  #settle(load: Load | null): void {
    const since = this.#since
    if (!since) return
    const now = { ...runnerTime(), at: performance.now() }
    const pausedMs = Math.min(now.at - since.at, now.pausedMs - since.pausedMs)
    const awakeMs = now.at - since.at - pausedMs
    const delayMs = now.delayedMs - since.delayedMs
    const neededUs = this.#wasServed || load?.waitsForUs
    const waitedForUsMs = neededUs ? delayMs + this.#unclaimedDelayMs : 0
    const waitedMs = load?.isHeldUp ? awakeMs : (load?.waitedMs ?? 0) + waitedForUsMs
    // Its own load is no excuse: whatever the processor did for it counts.
    const starvedMs = load ? Math.max(0, Math.min(waitedMs, awakeMs - load.usedMs)) : 0
    this.#pausedMs += pausedMs
    this.#starvedMs += starvedMs
    this.#countedMs += awakeMs - starvedMs
    this.#unclaimedDelayMs = neededUs ? 0 : delayMs
    this.#wasServed = false
    this.#since = now
  }

  #end(fault: InvalidTrial | null): void {
    this.#hasEnded = true
    this.#onEnd(fault)
  }

  #starvation(): InvalidTrial {
    const [waited, had, limit] = [this.#starvedMs, this.#countedMs, this.#limitMs].map((ms) => (ms / 1000).toFixed(1))
    const cause = `a program waited ${waited} s for a processor, and had only ${had} s of its ${limit} s`
    return new InvalidTrial(
      'host_error',
      `the machine did not keep up: ${cause}. Lower the concurrency, or end other work.`,
    )
  }
}
