import { hash } from 'node:crypto'
import type { Score, ScoringContext, Work } from '../contracts/scorer.ts'
import { type Check, faultIn } from './checks.ts'
import { NamedScorer, textOf } from './named.ts'
import { onScorerThread } from './pool.ts'

const MAX_QUICK_LENGTH = 64 * 1024

/** Gives 1 if the final text, or a file's, passes a check. The plan has tried that on an empty answer. */
export class CheckScorer extends NamedScorer {
  readonly needsHealthCheck = false
  readonly #check: Check
  readonly #file: string | undefined

  constructor(name: string, check: Check, file?: string) {
    super(name, hash('sha256', JSON.stringify([name, check, file]), 'base64'))
    this.#check = check
    this.#file = file
  }

  protected async measure(work: Work, context: ScoringContext): Promise<Score> {
    const check = this.#check
    const text = await textOf(work, this.#file, context)
    if (text === null) return this.scoreOf(0, `there is no file ${this.#file}`)
    const hasPattern = check.extract !== undefined || check.kind === 'matches' || check.kind === 'json_schema'
    const isQuick = !hasPattern && text.length <= MAX_QUICK_LENGTH
    const fault = isQuick ? faultIn(text, check) : await onScorerThread('check', [text, check], context.signal)
    return this.scoreOf(fault ? 0 : 1, fault)
  }
}
