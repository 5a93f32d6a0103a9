import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { formatCost, formatSeconds } from '../text/format.ts'
import { buildLine, printBuilds } from './build-progress.ts'

const TERMINAL_MS = 250
const FIRST_LINE_MS = 2000
const PLAIN_MS = 15_000

/** How far a run has come. */
export class Progress {
  planned = 0
  done = 0
  /** The trials of free passes, which are not among the planned ones. */
  readonly freePass = {
    planned: 0,
    done: 0,
    count(record: TrialRecord): TrialRecord {
      this.done++
      return record
    },
  }
  /** Null without a queue. */
  workerSlots: number | null = null
  readonly running = new Set<Trial>()
  readonly #ledger: { total: number }
  readonly #started = performance.now()
  #reused = 0
  #valid = 0
  #rewards = 0
  #isPriced = true

  constructor(ledger: { total: number }) {
    this.#ledger = ledger
  }

  count(record: TrialRecord, reused: boolean): TrialRecord {
    this.done++
    if (reused) this.#reused++
    this.#isPriced &&= record.usage.cost_usd !== null
    if (record.evaluation.reward !== null) {
      this.#valid++
      this.#rewards += record.evaluation.reward
    }
    return record
  }

  get spent(): number {
    return this.#ledger.total
  }

  get line(): string {
    const ran = this.done - this.#reused
    const left = ((this.planned - this.done) * (performance.now() - this.#started)) / ran / 1000
    const cost = formatCost(this.spent)
    const parts = [
      this.freePass.planned > 0 && `free pass ${this.freePass.done}/${this.freePass.planned}`,
      (this.planned > 0 || this.freePass.planned === 0) && `${this.done}/${this.planned} done`,
      buildLine(),
      this.#reused > 0 && `${this.#reused} reused`,
      this.done > this.#valid && `${this.done - this.#valid} invalid`,
      this.workerSlots === 0 ? 'waiting for a worker' : `${this.running.size} running`,
      `mean ${this.#valid > 0 ? (this.#rewards / this.#valid).toFixed(2) : '-'}`,
      this.#isPriced ? `${cost} spent` : this.spent > 0 ? `at least ${cost} spent` : 'cost unknown',
      ran > 0 && this.done < this.planned && `about ${formatSeconds(left)} left`,
    ]
    return `aec: ${parts.filter(Boolean).join(', ')}`
  }
}

/** Keeps one live line on a terminal, or prints a plain one now and then. Returns the function that stops it. */
export function showProgress(
  progress: Progress,
  stream: NodeJS.WritableStream & { columns?: number },
  live: boolean,
): () => void {
  const clear = '\r\x1b[K'
  const show = (): void => {
    stream.write(live ? clear + progress.line.slice(0, (stream.columns || 80) - 1) : `${progress.line}\n`)
    timer = setTimeout(show, live ? TERMINAL_MS : PLAIN_MS).unref()
  }
  let timer = setTimeout(show, live ? 0 : FIRST_LINE_MS).unref()
  const stopPrinting = live ? null : printBuilds(stream)
  return () => {
    clearTimeout(timer)
    stopPrinting?.()
    stream.write(`${live ? clear : ''}${progress.line}\n`)
  }
}
