import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Job, Link } from '../../contracts/executor.ts'
import { readUnscored } from '../../evidence/attempts.ts'
import { armName } from '../../evidence/trial-id.ts'
import { blankRecord, invalid } from '../../trial/record.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { Ending, Mailbox } from './mailbox.ts'

/** The scheduler's side of one job on the queue. */
export class Delivery {
  readonly mailbox: Mailbox
  /** Why each worker that will not run the job refused it, by its name. */
  readonly refusals = new Map<string, string>()
  readonly #job: Job
  readonly #link: Link
  #charged = 0

  constructor(mailbox: Mailbox, job: Job, link: Link) {
    this.mailbox = mailbox
    this.#job = job
    this.#link = link
    mkdirSync(mailbox.folder)
    this.#account()
    if (job.previous) mailbox.put('previous', { record: job.previous })
  }

  /** Takes in the worker's news and passes on the scheduler's. Null while the job goes on. */
  poll(workers: number): Ending | null {
    const { mailbox } = this
    const { budget, signal } = this.#link
    const result = mailbox.get('result')
    const cost = mailbox.cost
    if (cost !== null && cost > this.#charged) {
      budget.spend(cost - this.#charged)
      this.#charged = cost
      this.#account()
    }
    if (budget.exhausted) mailbox.markBudgetSpent(this.#job.trial.suite.name)
    if (result) return this.#end(result)
    if (cost !== null) {
      if (signal.aborted) mailbox.cancel()
      return mailbox.isWorkerGone ? this.#end({ lost: true }) : null
    }
    // Claiming the job ourselves keeps a worker from starting it as we give it up.
    if (signal.aborted)
      return mailbox.claim() ? this.fail(new InvalidTrial('cancelled', 'the run was cancelled')) : null
    const refusals = [...this.refusals.values()]
    if (refusals.length < Math.max(1, workers) || !mailbox.claim()) return null
    return this.fail(
      new InvalidTrial('staging_failed', `every worker refused the trial: ${[...new Set(refusals)].join('; ')}`),
    )
  }

  /** An output that is waiting to be verified again keeps its place in the record. */
  fail(reason: InvalidTrial): Ending {
    const { previous, attempt } = this.#job
    const blank = blankRecord(this.#job, invalid(reason))
    const { evaluation, task } = blank
    const record = previous
      ? { ...previous, attempt, task, evaluation, isolation: { ...previous.isolation, benchmark_valid: false } }
      : blank
    return this.#end({ record })
  }

  #account(): void {
    const { left = Infinity } = this.#link.budget
    const most = left === Infinity ? null : this.#charged + left
    const { suite, cell } = this.#job.trial
    const arm = armName({ agent: cell.agent.name, treatment: cell.treatment.name })
    this.mailbox.put('account', { suite: suite.name, arm, charged: this.#charged, most })
  }

  #end(ending: Ending): Ending {
    const { evidence, folder } = this.mailbox
    const unscored = 'lost' in ending ? readUnscored(evidence) : undefined
    if (('record' in ending || unscored) && existsSync(evidence)) moveInto(evidence, this.#job.folder)
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
    return unscored ? { lost: true, unscored } : ending
  }
}

function moveInto(source: string, target: string): void {
  mkdirSync(target, { recursive: true })
  for (const name of readdirSync(source)) {
    const [from, to] = [join(source, name), join(target, name)]
    if (existsSync(to)) moveInto(from, to)
    else renameSync(from, to)
  }
}
