import { type Gap, pairwiseGaps, strengthOf } from '../analysis/ranks.ts'
import type { Rewards } from '../analysis/rewards.ts'
import type { ArmSummary, RankedArm, Ranking } from '../contracts/summary.ts'
import { armName } from '../evidence/trial-id.ts'
import { formatCost } from '../text/format.ts'
import { isFree } from './free.ts'

const DEFAULT_MARGIN = 0.1
const ROUNDING = 1e-9

interface Entrant {
  arm: ArmSummary
  name: string
  index: number
  gaps: Gap[]
  strength: number
  /** By how many arms it is clearly beaten. */
  losses: number
  /** For a trial. Infinity if it is not known. */
  cost: number
}

/** Null unless several agents have a valid trial. */
export function rankArms(
  all: ArmSummary[],
  rewardsOf: (arm: ArmSummary) => Rewards,
  margin: number = DEFAULT_MARGIN,
): Ranking | null {
  const arms = all.filter((arm) => arm.valid > 0 && !isFree(arm))
  if (new Set(arms.map(({ agent }) => agent)).size < 2) return null
  const entrants = pairwiseGaps(arms.map(rewardsOf))
    .map((gaps, index): Entrant => {
      const arm = arms[index] as ArmSummary
      return {
        arm,
        name: armName(arm),
        index,
        gaps,
        strength: strengthOf(gaps),
        losses: gaps.filter(({ isClear, mean }) => isClear && (mean ?? 0) < 0).length,
        cost: arm.per_trial.cost_usd ?? Infinity,
      }
    })
    .sort((a, b) =>
      Math.abs(b.strength - a.strength) > ROUNDING ? b.strength - a.strength : a.losses - b.losses || byCost(a, b),
    )
  const best = entrants[0] as Entrant
  const ranked = entrants.map((entrant, place): RankedArm => {
    const others = entrants.filter((other) => other !== entrant)
    const { mean, interval } = gapOf(entrant, best)
    return {
      agent: entrant.arm.agent,
      treatment: entrant.arm.treatment,
      // An erratic arm is clearly beaten by few, which must not lift it over those that score higher.
      rank: 1 + Math.max(...entrants.slice(0, place + 1).map(({ losses }) => losses)),
      ties: others.filter((other) => !gapOf(entrant, other).isClear).map(({ name }) => name),
      against_best: { mean, interval },
      frontier: entrant.cost < Infinity && !others.some((other) => dominates(other, entrant)),
    }
  })
  return { margin, arms: ranked, ...choose(entrants, best, margin) }
}

/** As in a gate, being no worse has to be shown: the whole interval lies above minus the margin. */
function choose(entrants: Entrant[], best: Entrant, margin: number): Pick<Ranking, 'cheapest' | 'sentence'> {
  const priced = entrants.filter(({ cost }) => cost < Infinity).sort(byCost)
  const isWithin = (gap: number | null | undefined): boolean => (gap ?? -Infinity) >= -margin - ROUNDING
  const cheapest = priced.find((entrant) => entrant === best || isWithin(gapOf(entrant, best).interval?.[0]))
  const hopeful = priced.find(
    (entrant) => entrant.cost < (cheapest?.cost ?? Infinity) && isWithin(gapOf(entrant, best).mean),
  )
  const named = ({ name, cost }: Entrant): string => `${name}, at ${formatCost(cost)} a trial,`
  const claim = `is the cheapest arm shown to be within ${margin} of the best`
  const isShared = entrants.some((other) => other !== best && best.strength - other.strength <= ROUNDING)
  const leads = isShared ? 'shares the highest score' : 'scores highest'
  const unpriced = entrants.length - priced.length
  const sentences = [
    !cheapest && `${best.name} ${leads}, and its cost is not known.`,
    cheapest === best && `${named(best)} ${leads}, and ${claim}.`,
    cheapest && cheapest !== best && `${named(cheapest)} ${claim}, ${best.name}.`,
    hopeful &&
      `${named(hopeful)} scored within ${margin} of the best, but it takes more tasks to rule out a larger gap.`,
    cheapest && unpriced > 0 && `The cost of ${unpriced} of the arms is not known.`,
  ]
  return { cheapest: cheapest?.name ?? null, sentence: sentences.filter(Boolean).join(' ') }
}

function gapOf(one: Entrant, other: Entrant): Gap {
  return one.gaps[other.index] as Gap
}

function dominates(one: Entrant, other: Entrant): boolean {
  const [lead, saving] = [(one.arm.mean ?? 0) - (other.arm.mean ?? 0), other.cost - one.cost]
  return lead > -ROUNDING && saving > -ROUNDING && (lead > ROUNDING || saving > ROUNDING)
}

function byCost(a: Entrant, b: Entrant): number {
  return a.cost === b.cost ? 0 : a.cost - b.cost
}
