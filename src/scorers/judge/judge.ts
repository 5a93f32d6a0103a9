import type { Answer, Chat, ChatOptions, ModelChoice, SideModel } from '../../contracts/chat.ts'
import type { ScoringContext } from '../../contracts/scorer.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { ScorerFailure } from '../pool.ts'
import { type Exhibits, judgeChat, VERDICT_SCHEMA, type Verdict, verdictIn } from './prompt.ts'

const TRIES = 3
/** A judge that has failed its health check is not asked again for this long. */
const OUTAGE_MS = 10_000
const AGAIN = 'That is not the JSON object that was asked for. Reply with only that object, with "reason" and "score".'

/** One judging model, which the scorers of all rows share. */
export class Judge {
  readonly choice: ModelChoice
  readonly options: ChatOptions
  #health: { verdict: Promise<Verdict>; failedAt?: number } | undefined
  #takesSchema = true

  constructor(choice: ModelChoice, options: ChatOptions = {}) {
    this.choice = choice
    this.options = options
  }

  /** Throws `ScorerFailure` if the work made a request that the model turns down, and otherwise `InvalidTrial`. */
  async rule(name: string, rubric: string, exhibits: Exhibits, context: ScoringContext): Promise<Verdict> {
    const model = await context.openModel(this.choice, `verifier/${name}.gateway.jsonl`)
    const chat = { ...this.options, ...judgeChat(rubric, exhibits) }
    const unhealthy = (cause: string): InvalidTrial =>
      new InvalidTrial('verifier_unhealthy', `the judge "${name}" ${cause}`)
    for (let tries = 1; ; tries++) {
      const answer = await this.#ask(model, chat)
      if ('failure' in answer) {
        const { message } = answer.failure
        throw answer.isProviders
          ? unhealthy(`failed: ${message}`)
          : new ScorerFailure(`could not read the work: ${message}`)
      }
      const verdict = verdictIn(answer.text)
      if (verdict) return verdict
      const log = `verifier/${name}.unread.log`
      context.evidence.log(log).write(`${answer.text}\n`)
      if (tries === TRIES) {
        const cause =
          answer.completion === 'max_tokens' ? 'ran out of tokens' : 'gave no JSON with "reason" and "score"'
        throw unhealthy(`${cause}, ${TRIES} times${context.control ? '' : `. Its replies are in logs/${log}`}`)
      }
      chat.messages.push(
        { role: 'assistant', content: answer.text.trim() || '(nothing)' },
        { role: 'user', content: AGAIN },
      )
    }
  }

  /** For controls. That it can rule at all does not depend on the row, so one call serves them all. */
  tryOnce(rule: () => Promise<Verdict>): Promise<Verdict> {
    if (this.#health && performance.now() - (this.#health.failedAt ?? Infinity) < OUTAGE_MS) return this.#health.verdict
    const health: { verdict: Promise<Verdict>; failedAt?: number } = { verdict: rule() }
    health.verdict.catch(() => {
      health.failedAt = performance.now()
    })
    this.#health = health
    return health.verdict
  }

  /** Not every server takes a schema, and the prompt asks for the same form. */
  async #ask(model: SideModel, chat: Chat): Promise<Answer> {
    if (!this.#takesSchema) return model.ask(chat)
    const answer = await model.ask({ ...chat, schema: VERDICT_SCHEMA })
    if (!('failure' in answer) || ![400, 422].includes(answer.failure.status ?? 0)) return answer
    const plain = await model.ask(chat)
    if ('text' in plain) this.#takesSchema = false
    return plain
  }
}
