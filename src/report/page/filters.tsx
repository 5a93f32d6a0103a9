import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { Tags } from '../../contracts/task.ts'
import { Menu } from './parts.tsx'
import { change, type Route } from './route.ts'
import { compareText, type Suite, type Trial } from './run.ts'

/** A menu lists no more values than this. The search box finds the others. */
const MAX_VALUES = 500
const EXACT = ['suite', 'task', 'agent', 'treatment', 'ending'] as const

export const STATUSES: Record<string, (trial: Trial) => boolean> = {
  valid: ({ reward }) => reward !== null,
  invalid: ({ reward, attempt }) => reward === null && attempt !== null,
  unfinished: ({ attempt, ending }) => attempt === null && !ending.startsWith('skipped'),
  failed: ({ failed }) => failed,
  'below min_reward': ({ failed, reward }) => failed && reward !== null,
}

/** The trials that the address asks for, and how its words were read. */
export function filterTrials(trials: Trial[], route: Route): { found: Trial[]; readings: string[] } {
  const words = (route.q?.toLowerCase().match(/\S+/g) ?? []).map((word) => readWord(word, trials))
  const { status = '', metric, least = -Infinity, most = Infinity } = route
  const tests = [
    ...EXACT.flatMap((key) => (route[key] ? (trial: Trial) => trial[key] === route[key] : [])),
    ...(Object.hasOwn(STATUSES, status) ? [STATUSES[status] as (trial: Trial) => boolean] : []),
    ({ tags }: Trial) => hasTag(tags, route),
    (trial: Trial) => {
      const value = metric ? trial.metric(metric) : 0
      return value !== null && (!metric || (value >= Number(least) && value <= Number(most)))
    },
    ...words.map(({ test }) => test),
  ]
  return {
    found: trials.filter((trial) => tests.every((test) => test(trial))),
    readings: words.map(({ reading }) => reading),
  }
}

/** Each word has one meaning. Otherwise "invalid" would also find the valid trials of a task about invalid input. */
function readWord(word: string, trials: Trial[]): { reading: string; test(trial: Trial): boolean } {
  const status = Object.hasOwn(STATUSES, word) && STATUSES[word]
  if (status) return { reading: `status is ${word}`, test: status }
  const holds = (text: string): boolean => text.toLowerCase().includes(word)
  const inArm = ({ arm }: Trial): boolean => holds(arm)
  const inModel = ({ model }: Trial): boolean => holds(model ?? '')
  if (trials.some(inArm)) return { reading: `arm has “${word}”`, test: inArm }
  if (trials.some(inModel)) return { reading: `model has “${word}”`, test: inModel }
  return {
    reading: `task, tag or ending has “${word}”`,
    test: (trial) => holds(`${trial.id} ${trial.ending} ${tagText(trial.tags)}`),
  }
}

export function tagText(tags: Tags = {}): string {
  return Object.values(tags).join(' ')
}

export function hasTag(tags: Tags | undefined, { tag, value }: Route): boolean {
  if (!tag) return true
  const values = valuesOf(tags, tag)
  return value ? values.includes(value) : values.length > 0
}

function valuesOf(tags: Tags = {}, tag: string): string[] {
  return Object.hasOwn(tags, tag) ? [tags[tag] ?? []].flat() : []
}

function distinct(values: string[]): string[] {
  return [...new Set(values)].slice(0, MAX_VALUES).sort(compareText)
}

/** A menu that is left out where there is nothing to choose. */
export function Choice(props: {
  name: string
  plural: string
  values: string[]
  route: Route
  clears?: string[]
}): VNode | null {
  const { name, plural, route } = props
  const values = distinct(props.values)
  if (values.length < 2 && !route[name]) return null
  return <Menu {...props} values={values} label={`Filter by ${name}`} none={`All ${plural}`} />
}

/** The menus that the grid and the list of trials share. */
export function ArmAndTagMenus({ suites, route }: { suites: Suite[]; route: Route }): VNode {
  const { tag } = route
  const arms = suites.flatMap(({ arms }) => arms)
  const [names, values] = useMemo(() => {
    const all = suites.flatMap(({ task_list }) => task_list.map(({ tags }) => tags))
    return [all.flatMap((tags) => Object.keys(tags ?? {})), tag ? all.flatMap((tags) => valuesOf(tags, tag)) : []].map(
      distinct,
    )
  }, [suites, tag]) as [string[], string[]]
  return (
    <>
      <Choice name="agent" plural="agents" values={arms.map(({ agent }) => agent)} route={route} />
      <Choice name="treatment" plural="treatments" values={arms.map(({ treatment }) => treatment)} route={route} />
      {(names.length > 0 || tag) && (
        <Menu name="tag" label="Filter by tag" none="Any tags" values={names} route={route} clears={['value']} />
      )}
      {tag && <Menu name="value" label="Value of the tag" none="Any value" values={values} route={route} />}
    </>
  )
}

export function MetricMenu({ suites, route }: { suites: Suite[]; route: Route }): VNode | null {
  const names = distinct(suites.flatMap(({ metric_names }) => metric_names))
  const bound = (name: string, label: string): VNode => (
    <input
      type="number"
      step="any"
      aria-label={label}
      placeholder={label}
      defaultValue={route[name]}
      key={`${name} ${route.metric}`}
      onInput={(event) => change({ [name]: event.currentTarget.value, page: undefined })}
    />
  )
  if (names.length === 0) return null
  return (
    <>
      <Menu
        name="metric"
        label="Filter by metric"
        none="Any metrics"
        values={names}
        route={route}
        clears={['least', 'most']}
      />
      {route.metric && [bound('least', 'At least'), bound('most', 'At most')]}
    </>
  )
}
