import { inspect } from 'node:util'
import type { JsonObject } from '../contracts/json.ts'
import type { Score, ScoringContext, Work } from '../contracts/scorer.ts'
import { digestOf } from '../files/digest.ts'
import { isObject } from '../input/json.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { NamedScorer, viewOf } from './named.ts'
import { onScorerThread, ScorerFailure } from './pool.ts'

const MAX_METRICS = 10_000
const MAX_REASON_LENGTH = 100_000

export interface OwnModule {
  file: string
  digest: string
}

/** Runs the function that a user's file exports. */
export class OwnScorer extends NamedScorer {
  readonly needsHealthCheck = true
  readonly #module: OwnModule
  readonly #row: JsonObject
  readonly #seconds: number | undefined
  /** Those that it gave for an empty answer. */
  #usualNames: string[] | undefined

  constructor(name: string, module: OwnModule, row: JsonObject, seconds?: number) {
    super(name, digestOf(['module', name, module.digest, row, seconds]))
    this.#module = module
    this.#row = row
    this.#seconds = seconds
  }

  protected async measure({ finalText, trajectory, usage }: Work, context: ScoringContext): Promise<Score> {
    const { file, digest } = this.#module
    const work = { finalText: finalText ?? '', view: await viewOf(context), trajectory: trajectory.file, usage }
    const end = await onScorerThread('runOwn', { file, digest, row: this.#row, ...work }, context.signal, this.#seconds)
    if ('isChanged' in end)
      throw new InvalidTrial('input_changed', `the scorer ${file} has changed since the run began`)
    if ('thrown' in end) throw new ScorerFailure(`threw: ${end.thrown}`)
    const score = this.#read(end.result)
    if (context.control) this.#usualNames = Object.keys(score.metrics)
    return score
  }

  protected override metricNames(): string[] {
    return this.#usualNames ?? [this.name]
  }

  #read(result: unknown): Score {
    const { reason, ...named } = isObject(result) ? result : { [this.name]: result }
    const entries = Object.entries(named).filter(([, value]) => value !== undefined)
    const isMetric = ([, value]: [string, unknown]): boolean => typeof value === 'boolean' || Number.isFinite(value)
    const isReason = reason === undefined || (typeof reason === 'string' && reason.length <= MAX_REASON_LENGTH)
    if (entries.length === 0 || entries.length > MAX_METRICS || !entries.every(isMetric) || !isReason) {
      const shown = inspect(result, { depth: 1, breakLength: Infinity, maxStringLength: 0, maxArrayLength: 3 })
      throw new ScorerFailure(
        `must give a finite number, true or false, or a mapping of those, and gave ${shown.slice(0, 200)}`,
      )
    }
    return {
      metrics: Object.fromEntries(entries.map(([name, value]) => [name, Number(value)])),
      details: reason ? { [this.name]: { reason } } : null,
    }
  }
}
