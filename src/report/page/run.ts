import type { LiveStatus } from '../../contracts/control.ts'
import { armName, trialId } from '../../evidence/trial-id.ts'
import type { PageData, PageSuite } from '../page-data.ts'

export interface Trial {
  id: string
  suite: string
  task: string
  arm: string
  repetition: number
  attempt: number | null
  reward: number | null
  cost: number | null
  tokens: number | null
  seconds: number | null
  ending: string
  intervened: boolean
}

export interface Suite extends Omit<PageSuite, 'rows'> {
  trials: Trial[]
}

export interface Run extends Pick<PageData, 'packs'> {
  manifest: PageData['run']
  suites: Suite[]
  trials: Trial[]
  /** True under `aec view`. */
  served: boolean
}

/** A run, with what its process says of it now. */
export interface Scope {
  run: Run
  live: LiveStatus | null
}

export function runOf({ run, suites: given, packs }: PageData, served: boolean): Run {
  const suites = given.map(({ rows, ...summary }): Suite => {
    const names = summary.arms.map(armName)
    const trials = rows.map(([task, arm, repetition, attempt, reward, cost, tokens, seconds, ending, intervened]) => {
      const { agent = '', treatment = '' } = summary.arms[arm] ?? {}
      const id = trialId(summary.name, task, agent, treatment, repetition)
      const place = { id, suite: summary.name, task, arm: names[arm] ?? '', repetition }
      return Object.assign(place, { attempt, reward, cost, tokens, seconds, ending, intervened: intervened === 1 })
    })
    return { ...summary, trials }
  })
  return { manifest: run, suites, trials: suites.flatMap(({ trials }) => trials), packs, served }
}

/** Of the values that are known. */
export function meanOf(values: (number | null)[]): number | null {
  const known = values.filter((value) => value !== null)
  return known.length > 0 ? known.reduce((sum, value) => sum + value, 0) / known.length : null
}

/** Unknown comes last, whichever way the rest is sorted. A key that starts with "-" sorts downwards. */
export function sorted<Item>(items: Item[], sort: string, read: (item: Item, key: string) => unknown): Item[] {
  const [key, sign] = sort.startsWith('-') ? [sort.slice(1), -1] : [sort, 1]
  const { compare } = new Intl.Collator('en', { numeric: true })
  return items.toSorted((one, other) => {
    const [a, b] = [read(one, key), read(other, key)]
    if (a == null || b == null) return Number(a == null) - Number(b == null)
    return a === b ? 0 : sign * (typeof a === 'number' ? a - Number(b) : compare(String(a), String(b)))
  })
}
