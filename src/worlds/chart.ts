import type { WorldChart } from '../contracts/world.ts'
import { violations } from '../input/validate.ts'
import type { Play } from './play.ts'
import { listOf, number, shape } from './schemas.ts'

const MAX_ITEMS = 1_000_000
const label = { type: 'string', expected: 'text' }
const flag = { type: 'boolean', expected: 'true or false' }
const many = (items: object): object => listOf(items, 0, MAX_ITEMS)
const point = { ...listOf(number, 2, 2), expected: 'a pair [x, y]' }
const series = shape({ name: label, points: many(point) }, { stepped: flag, threshold: flag })
const chartSchema = shape(
  { title: label, x_label: label, y_label: label, series: many(series) },
  {
    spans: many(shape({ lane: label, label, from: number, to: number })),
    marks: many(shape({ x: number, label })),
  },
)

/** The world's picture of a play, if it draws one. Throws if the report could not show it. */
export function chartOf(play: Play): WorldChart | undefined {
  const chart = play.guard('chart', () => play.world.chart?.(play.state))
  const [fault] = chart === undefined ? [] : violations(chartSchema, chart, 1)
  if (fault) throw new Error(`${play.world.name}: in what "chart" returned, ${fault.message}`)
  return chart
}
