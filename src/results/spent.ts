import type { Spent } from '../contracts/summary.ts'

/** Sums of the same charges in another order differ by this share at most. */
const ROUNDING = 1e-9

/** What a run's ledger says of its spend, and what it may lack. */
export interface Account {
  /** By suite, and by `suite/agent/treatment`. */
  charges: ReadonlyMap<string, Omit<Spent, 'complete'>>
  /** True while the run is going, and after a kill until it is resumed. */
  isOpen: boolean
  wasKilled: boolean
}

export const NO_ACCOUNT: Account = { charges: new Map(), isOpen: false, wasKilled: false }

/**
 * The ledger has every attempt, and the records have the trials that were copied from another run, so the greater
 * counts. A call is charged when it ends: one that a kill cut off is in neither.
 */
export function spentOn(key: string, recorded: Spent, hasUnfinished: boolean, account: Account): Spent {
  const { usd, evaluation_usd } = withCharges(recorded, account.charges.get(key))
  const mayLack = (account.isOpen && hasUnfinished) || (account.wasKilled && usd > 0)
  return { usd, evaluation_usd, complete: recorded.complete && !mayLack }
}

/** A worker reports one sum, so only its records say what of that was for evaluation. */
export function withCharges(spent: Spent, charged: Omit<Spent, 'complete'> = { usd: 0, evaluation_usd: 0 }): Spent {
  const evaluation_usd = Math.max(spent.evaluation_usd, charged.evaluation_usd)
  const usd = Math.max(charged.usd, spent.usd + (evaluation_usd - spent.evaluation_usd))
  return { usd, evaluation_usd, complete: spent.complete }
}

export function totalSpent(parts: { spent: Spent }[]): Spent {
  return {
    usd: parts.reduce((sum, { spent }) => sum + spent.usd, 0),
    evaluation_usd: parts.reduce((sum, { spent }) => sum + spent.evaluation_usd, 0),
    complete: parts.every(({ spent }) => spent.complete),
  }
}

/** What a suite has spent beyond its arms: on arms that it no longer has, or before the ledger named arms. */
export function spentElsewhere({ spent, arms }: { spent: Spent; arms: { spent: Spent }[] }): number {
  const rest = spent.usd - totalSpent(arms).usd
  return rest > spent.usd * ROUNDING ? rest : 0
}
