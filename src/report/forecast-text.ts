import { WORST_VARIANCE } from '../analysis/power.ts'
import { sumOf } from '../analysis/rewards.ts'
import { armName } from '../evidence/trial-id.ts'
import { addKnown } from '../results/add-known.ts'
import type { Forecast } from '../results/forecast.ts'
import { formatCost, formatSeconds, plural } from '../text/format.ts'
import { describePower } from '../text/gate-power.ts'
import { asText, type Block } from './blocks.ts'
import { replayForecastLines } from './replay-text.ts'

export function renderForecasts(suites: Forecast[]): string {
  const billOf = ({ replay, cost_usd }: Forecast): number | null =>
    replay?.free_pass ? (replay.free_pass.bill ?? { cost_usd: 0 }).cost_usd : cost_usd
  const usd = suites.map(billOf).reduce(addKnown, 0)
  const done = suites.some(({ replay }) => replay?.free_pass) ? 'No call was paid for' : 'No trial was run'
  const cost = usd === null ? 'cost unknown' : `about ${formatCost(usd)}`
  const total = `In all: ${plural(sumOf(suites.map(({ trials }) => trials)), 'trial')}, ${cost}. ${done}.`
  return asText([...suites.flatMap(blocksOf), { lines: [total] }])
}

function blocksOf(suite: Forecast): Block[] {
  const { name, tasks, arms, repetitions, trials, cost_usd, budget_usd, seconds, detectable_effect, gate } = suite
  const size = [plural(tasks, 'task'), plural(arms.length, 'arm'), plural(repetitions, 'repetition')].join(' × ')
  const rows = arms.map((arm) => [
    armName(arm),
    String(arm.trials),
    formatCost(arm.cost_usd),
    formatSeconds(arm.seconds),
    arm.earlier_trials > 0 ? plural(arm.earlier_trials, 'earlier trial') : 'no earlier run',
  ])
  const time = seconds === null ? 'unknown' : `about ${formatSeconds(seconds)} with ${suite.concurrency} at once`
  const lines = [
    `Estimated cost: ${cost_usd === null ? 'unknown' : formatCost(cost_usd)}. Time: ${time}. Isolation: ${suite.isolation}.`,
  ]
  if ((cost_usd ?? 0) > (budget_usd ?? Infinity))
    lines.push(`Warning: that is over the budget of ${formatCost(budget_usd)}.`)
  if (detectable_effect !== null)
    lines.push(`On tasks like these, this study finds an effect of ${detectable_effect.toFixed(2)} four times in five.`)
  if (gate) {
    lines.push(describePower(gate, gate.settings), ...gate.notes)
    if (gate.variance === WORST_VARIANCE)
      lines.push('That assumes the noisiest rewards. A baseline with repetitions gives a closer figure.')
    if (gate.detectable_drop > gate.settings.margin)
      lines.push('Warning: the plan is too small for its margin, so the gate will often be inconclusive.')
    if (gate.refusal) lines.push(`Warning: the gate will fail, since ${gate.refusal}`)
  }
  if (suite.replay) lines.push(...replayForecastLines(suite.replay))
  return [
    { heading: `${name}: ${size} = ${plural(trials, 'trial')}` },
    { table: [['arm', 'trials', 'cost', 'time', 'estimated from'], ...rows] },
    { lines },
  ]
}
