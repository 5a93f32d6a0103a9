import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { LEDGER_FILE } from './run-folder.ts'

const EVALUATION = 'evaluation'

export interface Charge {
  suite: string
  cost: number
  /** The first release did not note it. */
  arm?: string
  onEvaluation?: boolean
  /** Under which a worker spent it. */
  lease?: string
}

/** `evaluation_usd` is the part of `usd` that went to judges and simulated users. */
export interface Total {
  usd: number
  evaluation_usd: number
}

export const NOTHING_SPENT: Total = { usd: 0, evaluation_usd: 0 }

export function plus({ usd, evaluation_usd }: Total, cost: number, onEvaluation = false): Total {
  return { usd: usd + cost, evaluation_usd: evaluation_usd + (onEvaluation ? cost : 0) }
}

/** Dollars by suite, and by `suite/agent/treatment`. A suite's name holds no slash. */
export class Charges extends Map<string, Total> {
  readonly #leases = new Map<string, Total>()

  add({ suite, cost, arm, onEvaluation, lease }: Charge): void {
    for (const key of arm ? [suite, `${suite}/${arm}`] : [suite])
      this.set(key, plus(this.get(key) ?? NOTHING_SPENT, cost, onEvaluation))
    if (lease) this.#leases.set(lease, plus(this.ofLease(lease), cost, onEvaluation))
  }

  ofLease(lease: string): Total {
    return this.#leases.get(lease) ?? NOTHING_SPENT
  }
}

/** The line break comes first, so that a torn line spoils no other. */
export function ledgerLine({ suite, cost, arm = '', onEvaluation, lease }: Charge): string {
  return `\n${suite}\t${cost}\t${arm}\t${onEvaluation ? EVALUATION : 'agent'}${lease ? `\t${lease}` : ''}`
}

export function readLedger(run: string): Charges {
  const file = join(run, LEDGER_FILE)
  const charges = new Charges()
  for (const line of existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []) {
    const [suite, cost, arm, kind, lease] = line.split('\t')
    if (suite && Number.isFinite(Number(cost)))
      charges.add({ suite, cost: Number(cost), arm, onEvaluation: kind === EVALUATION, lease })
  }
  return charges
}
