import type { Tags } from '../../contracts/task.ts'
import { armName, trialId } from '../../evidence/trial-id.ts'
import { withCharges } from '../../results/spent.ts'
import type { Live, PageArm, PageData, PageSuite, PageTask } from '../page-data.ts'

export interface Trial {
  id: string
  suite: string
  task: string
  kind: PageTask['kind']
  tags: Tags | undefined
  agent: string
  treatment: string
  model: string | null
  arm: string
  repetition: number
  attempt: number | null
  reward: number | null
  cost: number | null
  tokens: number | null
  seconds: number | null
  ending: string
  intervened: boolean
  failed: boolean
  metric(name: string): number | null
}

export interface Suite extends Omit<PageSuite, 'rows'> {
  trials: Trial[]
  failedTrials: number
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
  live: Live | null
}

export function runOf({ run, suites: given, packs }: PageData, served: boolean, isLive = false): Run {
  const suites = given.map((suite) => suiteOf(isLive ? asUnderWay(suite) : suite))
  return { manifest: run, suites, trials: suites.flatMap(({ trials }) => trials), packs, served }
}

function suiteOf({ rows, ...suite }: PageSuite): Suite {
  const names = suite.arms.map(armName)
  const trials = rows.map((row): Trial => {
    const [place, arm, repetition, attempt, reward, cost, tokens, seconds, ending, intervened, failed, ...metrics] = row
    const { agent, treatment, model } = suite.arms[arm] as PageArm
    const { id: task, kind, tags } = suite.task_list[place] as PageTask
    return {
      id: trialId(suite.name, task, agent, treatment, repetition),
      suite: suite.name,
      task,
      kind,
      tags,
      agent,
      treatment,
      model,
      arm: names[arm] as string,
      repetition,
      attempt,
      reward,
      cost,
      tokens,
      seconds,
      ending,
      intervened: intervened === 1,
      failed: failed === 1,
      metric: (name) => metrics[suite.metric_names.indexOf(name)] ?? null,
    }
  })
  return { ...suite, trials, failedTrials: trials.filter(({ failed }) => failed).length }
}

/** A run's files cannot tell a trial that is running or waiting from one that a kill left behind. */
function asUnderWay(suite: PageSuite): PageSuite {
  const isOpen = (ending: string): boolean => ending === 'cut off' || ending === 'not run'
  for (const row of suite.rows) if (isOpen(row[8])) row[8] = 'unfinished'
  for (const arm of suite.arms) {
    arm.endings = arm.endings.filter(({ reason }) => !isOpen(reason))
    if (arm.not_run > 0) arm.endings.push({ reason: 'unfinished', trials: arm.not_run })
  }
  return suite
}

/** With the charges that were made since the records were read. */
export function withLiveSpend(suite: Suite, live: Live | null): Suite {
  const charges = new Map(live?.charges)
  const updated = <Part extends Pick<Suite, 'spent'>>(part: Part, key: string): Part => ({
    ...part,
    spent: withCharges(part.spent, charges.get(key)),
  })
  return { ...updated(suite, suite.name), arms: suite.arms.map((arm) => updated(arm, `${suite.name}/${armName(arm)}`)) }
}

/** The test cases that make the run exit 1. A live run's gate has yet to judge. */
export function failuresOf({ failedTrials, failed_checks, gate }: Suite, live: Live | null): number {
  return failedTrials + failed_checks.length + Number(!live && gate?.state === 'failed')
}

/** Of the values that are known. */
export function meanOf(values: (number | null)[]): number | null {
  const known = values.filter((value) => value !== null)
  return known.length > 0 ? known.reduce((sum, value) => sum + value, 0) / known.length : null
}

export const { compare: compareText } = new Intl.Collator('en', { numeric: true })

/** Unknown comes last, whichever way the rest is sorted. A key that starts with "-" sorts downwards. */
export function sorted<Item>(items: Item[], sort: string, read: (item: Item, key: string) => unknown): Item[] {
  const [key, sign] = sort.startsWith('-') ? [sort.slice(1), -1] : [sort, 1]
  const keyed = items.map((item) => ({ item, value: read(item, key) }))
  keyed.sort(({ value: a }, { value: b }) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null)
    return a === b ? 0 : sign * (typeof a === 'number' ? a - Number(b) : compareText(String(a), String(b)))
  })
  return keyed.map(({ item }) => item)
}
