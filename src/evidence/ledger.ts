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
}

/** Dollars by suite, and by `suite/agent/treatment`. A suite's name holds no slash. */
export class Charges extends Map<string, { usd: number; evaluation_usd: number }> {
  add({ suite, cost, arm, onEvaluation }: Charge): void {
    for (const key of arm ? [suite, `${suite}/${arm}`] : [suite]) {
      const { usd = 0, evaluation_usd = 0 } = this.get(key) ?? {}
      this.set(key, { usd: usd + cost, evaluation_usd: evaluation_usd + (onEvaluation ? cost : 0) })
    }
  }
}

/** The line break comes first, so that a torn line spoils no other. */
export function ledgerLine({ suite, cost, arm = '', onEvaluation }: Charge): string {
  return `\n${suite}\t${cost}\t${arm}\t${onEvaluation ? EVALUATION : 'agent'}`
}

export function readLedger(run: string): Charges {
  const file = join(run, LEDGER_FILE)
  const charges = new Charges()
  for (const line of existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []) {
    const [suite, cost, arm, kind] = line.split('\t')
    if (suite && Number.isFinite(Number(cost)))
      charges.add({ suite, cost: Number(cost), arm, onEvaluation: kind === EVALUATION })
  }
  return charges
}
