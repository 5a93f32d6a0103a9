import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { LEDGER_FILE } from './run-folder.ts'

/** Dollars by suite, and by `suite/agent/treatment`. A suite's name holds no slash. */
export class Charges extends Map<string, number> {
  /** The first release did not note the arm. */
  add(suite: string, cost: number, arm?: string): void {
    for (const key of arm ? [suite, `${suite}/${arm}`] : [suite]) this.set(key, (this.get(key) ?? 0) + cost)
  }
}

/** The line break comes first, so that a torn line spoils no other. */
export function ledgerLine(suite: string, cost: number, arm = ''): string {
  return `\n${suite}\t${cost}\t${arm}`
}

export function readLedger(run: string): Charges {
  const file = join(run, LEDGER_FILE)
  const charges = new Charges()
  for (const line of existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []) {
    const [suite, cost, arm] = line.split('\t')
    if (suite && Number.isFinite(Number(cost))) charges.add(suite, Number(cost), arm)
  }
  return charges
}
