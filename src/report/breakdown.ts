import type { ArmSummary, Estimate } from '../contracts/summary.ts'

/** The arms' estimates for each metric, or for each value of one tag. */
export interface Breakdown {
  /** Null for the metrics. */
  tag: string | null
  rows: BreakdownRow[]
  /** How many rows were left out. */
  more: number
}

export interface BreakdownRow {
  name: string
  /** For a tag's value: the most tasks with a valid trial that an arm has. */
  tasks: number | null
  /** One for each arm. */
  estimates: (Estimate | null)[]
}

/** The first metrics. Null if there is only one, which is the reward. */
export function metricBreakdown(arms: ArmSummary[], most: number): Breakdown | null {
  const names = [...new Set(arms.flatMap(({ metrics }) => Object.keys(metrics)))]
  const rows = names.slice(0, most).map((name) => ({
    name,
    tasks: null,
    estimates: arms.map(({ metrics }) => (Object.hasOwn(metrics, name) && metrics[name]) || null),
  }))
  return names.length > 1 ? { tag: null, rows, more: names.length - rows.length } : null
}

/** The tags that tell tasks apart, those with the fewest values first. Each keeps the values that have the most tasks. */
export function tagBreakdowns(arms: ArmSummary[], most: number): Breakdown[] {
  const breakdowns = Object.entries(arms[0]?.by_tag ?? {}).map(([tag, values]) => {
    const all = Object.keys(values).map((name) => {
      const estimates = arms.map(({ by_tag }) => by_tag[tag]?.[name] ?? null)
      return { name, tasks: Math.max(...estimates.map((estimate) => estimate?.tasks ?? 0)), estimates }
    })
    const rows = all.sort((a, b) => b.tasks - a.tasks).slice(0, most)
    const { compare } = new Intl.Collator('en', { numeric: true })
    return { tag, rows: rows.sort((a, b) => compare(a.name, b.name)), more: all.length - rows.length }
  })
  const size = ({ rows, more }: Breakdown): number => rows.length + more
  const tasks = Math.max(...arms.map(({ pass_k }) => pass_k[0]?.tasks ?? 0))
  return breakdowns
    .filter((breakdown) => size(breakdown) > 1 || breakdown.rows.some((row) => (row.tasks ?? 0) < tasks))
    .sort((a, b) => Number(size(a) === 1) - Number(size(b) === 1) || size(a) - size(b))
}
