import { MEASURES, type Measure } from '../contracts/gate.ts'
import type { GateComparison } from '../contracts/summary.ts'
import { formatInterval } from './format.ts'

const NAMES: Record<Measure, string> = { cost_usd: 'cost', tokens: 'tokens', time: 'time' }
const STATES = { over: 'over', within: 'within', open: 'not settled against' }

export function nameMeasures(measures: Measure[]): string {
  return [...new Set(measures)].map((measure) => NAMES[measure]).join(' and ')
}

/** Empty if nothing is known. */
export function describeRatios({ ratios = {} }: GateComparison): string {
  const parts = MEASURES.flatMap((measure) => {
    if (!ratios[measure]) return []
    const { ratio, interval, limit } = ratios[measure]
    const details = [
      interval && formatInterval(interval, (bound) => bound.toFixed(2)),
      limit && `${STATES[limit.state]} the limit of ${(1 + limit.max_increase).toFixed(2)}`,
    ].filter(Boolean)
    return `${NAMES[measure]} ${ratio === null ? 'unknown' : `×${ratio.toFixed(2)}`}${details.length > 0 ? ` (${details.join(', ')})` : ''}`
  })
  return parts.join(', ')
}
