import { sumOf } from '../analysis/rewards.ts'
import { MEASURES, type Spending } from '../contracts/gate.ts'
import { armName } from '../evidence/trial-id.ts'
import type { Match, Origin } from './terms.ts'

const FIGURES = ['reward', ...MEASURES] as const

export type Figure = (typeof FIGURES)[number]
/** One trial's figures. All are null for an invalid trial. */
export type Figures = Spending & { reward: number | null }

export const NO_FIGURES: Figures = { reward: null, cost_usd: null, tokens: null, time: null }

/** Each trial of an arm beside the trial that it is compared with, in the order in which the looks see them. */
export class Pairs {
  readonly size: number
  /** NaN where a figure is unknown. */
  readonly #sides: Record<'old' | 'fresh', Float64Array>

  constructor(size: number) {
    this.size = size
    const blank = (): Float64Array => new Float64Array(size * FIGURES.length).fill(Number.NaN)
    this.#sides = { old: blank(), fresh: blank() }
  }

  set(side: 'old' | 'fresh', place: number, figures: Figures): void {
    for (const [index, figure] of FIGURES.entries())
      this.#sides[side][index * this.size + place] = figures[figure] ?? Number.NaN
  }

  /** NaN if it is unknown. */
  get(side: 'old' | 'fresh', place: number, figure: Figure): number {
    return this.#sides[side][FIGURES.indexOf(figure) * this.size + place] as number
  }

  /** Of the first `count` pairs, those in which both sides are known. */
  known(figure: Figure, count: number): { old: number[]; fresh: number[] } {
    const [old, fresh]: [number[], number[]] = [[], []]
    for (let place = 0; place < count; place++) {
      const [from, to] = [this.get('old', place, figure), this.get('fresh', place, figure)]
      if (Number.isNaN(from + to)) continue
      old.push(from)
      fresh.push(to)
    }
    return { old, fresh }
  }
}

/** The place of a trial, from its task's rank in the basis and its repetition. */
export type Placing = (rank: number, repetition: number) => number

/** With the baseline's side filled in, if the match has a baseline. */
export function pairsOf(match: Match, tasks: number, repetitions: number, placeOf: Placing): Pairs {
  const pairs = new Pairs(tasks * repetitions)
  for (const [rank, origin] of match.origins.entries()) {
    for (let repetition = 1; repetition <= repetitions; repetition++)
      pairs.set('old', placeOf(rank, repetition), storedFigures(match, origin, repetition))
  }
  return pairs
}

/** A baseline's trial, with its cost at today's prices. */
export function storedFigures(match: Match, { task, arm }: Origin, repetition: number): Figures {
  const name = armName(arm)
  const { cost_usd = [], tokens = [], time = [] } = task.spending?.[name] ?? {}
  const at = (figures: (number | null)[] = []): number | null => figures[repetition - 1] ?? null
  const cost = at(cost_usd)
  return {
    reward: at(task.rewards[name]),
    cost_usd: cost && cost * repricing(match, arm),
    tokens: at(tokens),
    time: at(time),
  }
}

/** A change of prices is no change of the agent. A change of model is one, and its price counts. */
function repricing({ arm: now }: Match, { rates, tokens, settings }: Origin['arm']): number {
  if (!rates || !tokens || !now.rates || settings['agent.model'] !== now.model) return 1
  const priceAt = (table: number[]): number => sumOf(tokens.map((count, kind) => count * (table[kind] ?? 0)))
  return priceAt(rates) > 0 ? priceAt(now.rates) / priceAt(rates) : 1
}
