import type { Score, ScoringContext, Work } from '../../contracts/scorer.ts'
import { digestOf } from '../../files/digest.ts'
import { NamedScorer, textOf } from '../named.ts'
import { onScorerThread } from '../pool.ts'
import type { Judge } from './judge.ts'
import { conversationIn, PROMPT_VERSION, type Verdict } from './prompt.ts'

export interface Case {
  /** Made when it is needed, so that the rows do not each hold a copy. */
  rubric(): string
  /** The instruction, without any treatment's text, so that the judge is blind to the arm. */
  task?: string
  file?: string
  /** What the judge sees beside the answer. */
  sees: 'answer' | 'conversation' | 'trajectory'
}

/** By work. When another scorer makes a scoring run again, a judge that varies must not give a second chance. */
const rulings = new WeakMap<Work, Map<JudgeScorer, Verdict>>()

/** A model's verdict by a rubric. */
export class JudgeScorer extends NamedScorer {
  readonly needsHealthCheck = true
  readonly #judge: Judge
  readonly #case: Case

  constructor(name: string, judge: Judge, given: Case) {
    const { rubric, ...shown } = given
    super(name, digestOf(['judge', PROMPT_VERSION, name, judge.choice.model, judge.options, rubric(), shown]))
    this.#judge = judge
    this.#case = given
  }

  protected async measure(work: Work, context: ScoringContext): Promise<Score> {
    const { rubric, task, file, sees } = this.#case
    const rule = (exhibits: { conversation?: string; answer: string }): Promise<Verdict> =>
      this.#judge.rule(this.name, rubric(), { task, ...exhibits }, context)
    if (context.control === 'free') return this.scoreOf(0, null)
    if (context.control) return this.#scoreBy(await this.#judge.tryOnce(() => rule({ answer: '' })))

    const known = rulings.get(work) ?? new Map<JudgeScorer, Verdict>()
    rulings.set(work, known)
    const earlier = known.get(this)
    if (earlier) return this.#scoreBy(earlier)
    const answer = await textOf(work, file, context)
    if (answer === null) return this.scoreOf(0, `there is no file ${file}`)
    const lines = sees === 'answer' ? [] : await onScorerThread('readTrajectory', work.trajectory.file, context.signal)
    const verdict = await rule({ conversation: conversationIn(lines, sees === 'trajectory') || undefined, answer })
    known.set(this, verdict)
    return this.#scoreBy(verdict)
  }

  #scoreBy({ reason, score }: Verdict): Score {
    return { metrics: { [this.name]: score }, details: { [this.name]: { reason, verdict: score } } }
  }
}
