import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { InvalidTrial } from '../../contracts/errors.ts'
import type { Job, Link } from '../../contracts/executor.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { blankRecord, invalid } from '../../trial/record.ts'
import type { Mailbox } from './mailbox.ts'

/** How a delivery ended. `lost` means that its worker died, and that the job can be delivered again. */
export type Ending = { record: TrialRecord | null } | { lost: true }

/** The scheduler's side of one job on the queue. */
export class Delivery {
  readonly mailbox: Mailbox
  readonly #job: Job
  readonly #link: Link
  #charged = 0

  constructor(mailbox: Mailbox, job: Job, link: Link) {
    this.mailbox = mailbox
    this.#job = job
    this.#link = link
    mkdirSync(mailbox.folder)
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
    const { refusals } = mailbox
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

  #end(ending: Ending): Ending {
    const { evidence, folder } = this.mailbox
    if ('record' in ending && existsSync(evidence)) moveInto(evidence, this.#job.folder)
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
    return ending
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
