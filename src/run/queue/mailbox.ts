import { closeSync, existsSync, fstatSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { TrialRecord } from '../../contracts/record.ts'
import type { Charge } from '../../evidence/ledger.ts'
import { writeWhole } from '../../evidence/run-folder.ts'
import { digestOf } from '../../files/digest.ts'

export const QUEUE_FOLDER = '.queue'
export const BEAT_MS = 500
/** A side that has been silent for this long is taken for dead. */
const PATIENCE_MS = 10_000

/**
 * One job's folder, which its scheduler and its worker share. A worker claims it by making a file, so a job that is
 * delivered twice runs once. Heartbeats are compared by their files' times, which come from one clock.
 */
export class Mailbox {
  readonly folder: string
  readonly evidence: string

  constructor(folder: string) {
    this.folder = folder
    this.evidence = join(folder, 'evidence')
  }

  /** The scheduler's heartbeat, in the folder that holds all of its mailboxes. */
  static beat(parent: string): void {
    writeFileSync(join(parent, 'alive'), '.')
  }

  /** False if another delivery came first, or if the job is over. */
  claim(): boolean {
    try {
      writeFileSync(join(this.folder, 'claim'), '0', { flag: 'wx' })
      return true
    } catch {
      return false
    }
  }

  /** The worker's heartbeat, with all that the attempt has cost so far. */
  report(costUsd: number): void {
    writeWhole(join(this.folder, 'claim'), String(costUsd))
  }

  /** Null until a worker has claimed the job. */
  get cost(): number | null {
    const text = this.#read('claim')
    return text === null ? null : Number(text)
  }

  get isWorkerGone(): boolean {
    return this.#lead() < -PATIENCE_MS
  }

  get isSchedulerGone(): boolean {
    return !(this.#lead() <= PATIENCE_MS)
  }

  cancel(): void {
    writeFileSync(join(this.folder, 'cancel'), '')
  }

  get isCancelled(): boolean {
    return existsSync(join(this.folder, 'cancel'))
  }

  markBudgetSpent(suite: string): void {
    writeFileSync(this.#budgetFile(suite), '')
  }

  isBudgetSpent(suite: string): boolean {
    return existsSync(this.#budgetFile(suite))
  }

  put<Name extends keyof Letters>(name: Name, letter: Letters[Name]): void {
    writeWhole(join(this.folder, `${name}.json`), JSON.stringify(letter))
  }

  get<Name extends keyof Letters>(name: Name): Letters[Name] | null {
    return JSON.parse(this.#read(`${name}.json`) ?? 'null')
  }

  #budgetFile(suite: string): string {
    return join(dirname(this.folder), `spent-${digestOf(suite)}`)
  }

  #read(name: string): string | null {
    const file = join(this.folder, name)
    return existsSync(file) ? readFileSync(file, 'utf8') : null
  }

  /** How far the worker's last beat is ahead of the scheduler's. NaN if either is missing. */
  #lead(): number {
    return changedAt(join(this.folder, 'claim')) - changedAt(join(dirname(this.folder), 'alive'))
  }
}

/** How a delivery ended. `lost` means that its worker died or was stopped, and that the job can be delivered again.
 * `unscored` is then the record of an agent that had finished. */
export type Ending = { record: TrialRecord | null } | { lost: true; unscored?: TrialRecord }

/** Only `result` comes from the worker. */
interface Letters {
  previous: { record: TrialRecord }
  /** How much of the attempt's cost is in the ledger, and the most that the budget leaves for it in all. */
  account: { suite: string; arm?: string; charged: number; most: number | null }
  result: Ending
}

/** Removes the mailboxes that a killed scheduler left, so that their jobs stop. Gives the spend that it never saw. */
export function takeOverMailboxes(run: string): Charge[] {
  const queue = join(run, QUEUE_FOLDER)
  const unseen = foldersIn(queue)
    .flatMap(foldersIn)
    .flatMap((folder) => {
      const mailbox = new Mailbox(folder)
      const account = mailbox.get('account')
      const cost = (mailbox.cost ?? 0) - (account?.charged ?? 0)
      return account && cost > 0 ? [{ suite: account.suite, arm: account.arm, cost }] : []
    })
  rmSync(queue, { recursive: true, force: true, maxRetries: 3 })
  return unseen
}

function foldersIn(parent: string): string[] {
  const entries = existsSync(parent) ? readdirSync(parent, { withFileTypes: true }) : []
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(parent, name))
}

/** Opening the file makes a network file system ask its server. */
function changedAt(file: string): number {
  if (!existsSync(file)) return Number.NaN
  const descriptor = openSync(file, 'r')
  const { mtimeMs } = fstatSync(descriptor)
  closeSync(descriptor)
  return mtimeMs
}
