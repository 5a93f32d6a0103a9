import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import type { Effect, SuiteSummary } from '../contracts/summary.ts'
import { placeOf } from '../evidence/open-package.ts'
import { readManifest, readTrials } from '../evidence/run-folder.ts'
import { armName } from '../evidence/trial-id.ts'
import { armChanges, describeArm } from '../gate/changes.ts'
import { unchangedTasks } from '../gate/task-digests.ts'
import { ConfigError } from '../input/errors.ts'
import { listSome } from '../text/format.ts'
import { readAccount } from './account.ts'
import { compareGradings, type Gradings } from './gradings.ts'
import { type Contrast, studyEffects } from './study.ts'
import { SuiteTally } from './summary.ts'

export interface RunComparison {
  before: string
  after: string
  suites: SuiteComparison[]
  /** Suites that only one run has. */
  unmatched: string[]
}

interface SuiteComparison {
  name: string
  before: SuiteSummary
  after: SuiteSummary
  /** Each arm of the second run against its match in the first. */
  effects: Effect[]
  notes: string[]
  /** Set if one run is the other's work scored again. */
  gradings?: Gradings
}

/** Throws if the runs have no arm and unchanged task in common. */
export function compareRuns(before: string, after: string): RunComparison {
  const [first, second] = [readManifest(before), readManifest(after)]
  const isRescored = first.scored_from ?? second.scored_from
  const { pairs, unmatched } = match(first.suites, second.suites, ({ name }) => name)
  const suites = pairs.map(([from, to]) => ({
    ...compareSuites(from, tallyOf(before, first, from), to, tallyOf(after, second, to)),
    gradings: (isRescored && compareGradings(before, after, to)) || undefined,
  }))
  if (suites.some(({ effects, gradings }) => effects.length > 0 || gradings))
    return { before: placeOf(before), after: placeOf(after), suites, unmatched }
  const notes = [...unmatchedNote('Suites', unmatched), ...suites.flatMap(({ notes }) => notes)]
  throw new ConfigError(`the two runs have nothing to compare. ${notes.join(' ')}`)
}

function compareSuites(from: SuiteManifest, first: SuiteTally, to: SuiteManifest, second: SuiteTally): SuiteComparison {
  const tasks = unchangedTasks(from, to)
  const others = new Set([...from.tasks, ...to.tasks].map(({ id }) => id))
  for (const id of tasks) others.delete(id)
  const { pairs, unmatched } = match(from.arms, to.arms, armName)
  const notes = unmatchedNote('Arms', unmatched)
  if (others.size > 0)
    notes.push(`Tasks left out, as they have changed or are in one run only: ${listSome([...others])}.`)
  if (from.isolation !== to.isolation)
    notes.push(`The isolation differs: ${from.isolation} before, ${to.isolation} after.`)
  const [before, after] = [first.summary(null), second.summary(null)]
  if (before.stopped_early || after.stopped_early)
    notes.push('A run stopped early, so its estimates tend to be too extreme.')
  const contrasts = pairs.map(([old, arm]): Contrast => {
    const changes = armChanges(describeArm(from, old), describeArm(to, arm))
    if (changes.length > 0) notes.push(`Changed in ${armName(arm)}: ${listSome(changes)}.`)
    const { agent, treatment } = arm
    const control = armName(old) === armName(arm) ? 'before' : `${armName(old)} before`
    const rewards = { from: first.rewards.of(armName(old), tasks), to: second.rewards.of(armName(arm), tasks) }
    return { agent, treatment, control, label: armName(arm), tasks, ...rewards }
  })
  return { name: to.name, before, after, effects: tasks.length > 0 ? studyEffects(contrasts) : [], notes }
}

function tallyOf(folder: string, manifest: RunManifest, suite: SuiteManifest): SuiteTally {
  const tally = new SuiteTally(suite, readAccount(folder, manifest))
  for (const trial of readTrials(folder, suite)) tally.add(trial)
  return tally
}

/** Pairs items by name. Where each side has just one, they are a pair whatever their names. */
function match<Item>(
  from: Item[],
  to: Item[],
  nameOf: (item: Item) => string,
): { pairs: [Item, Item][]; unmatched: string[] } {
  const alone = from.length === 1 && to.length === 1
  const pairs = to.flatMap((item) =>
    from.filter((old) => alone || nameOf(old) === nameOf(item)).map((old): [Item, Item] => [old, item]),
  )
  const paired = new Set(pairs.flat())
  return { pairs, unmatched: [...from, ...to].filter((item) => !paired.has(item)).map(nameOf) }
}

export function unmatchedNote(kind: string, names: string[]): string[] {
  return names.length > 0 ? [`${kind} in one run only: ${listSome(names)}.`] : []
}
