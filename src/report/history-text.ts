import type { History, HistoryRun, SuiteHistory } from '../contracts/history.ts'
import { armName } from '../evidence/trial-id.ts'
import { formatCost, formatReward, listSome, plural } from '../text/format.ts'
import { asText, type Block } from './blocks.ts'
import { formatCommit, MAX_NAMED_ARMS, runNotes, suiteChangesText } from './history-words.ts'

const MAX_ROWS = 15
const MAX_POINTS = 60
const BARS = '▁▂▃▄▅▆▇█'

export function renderHistory({ suites, left_out }: History): string {
  const lines = left_out.map(({ folder, reason }) => `Left out ${folder}: ${reason}`)
  return asText([...suites.flatMap(suiteBlocks), { lines }])
}

function suiteBlocks({ name, runs, pass_reward, flaky, always_passed, never_passed }: SuiteHistory): Block[] {
  const arms = [...new Set(runs.slice(-MAX_POINTS).flatMap(({ arms }) => arms.map(armName)))]
  const listed = runs.slice(-MAX_ROWS)
  const named = (title: string, tasks: string[]): string => `${title}: ${listSome(tasks) || 'none'}.`
  const lines = [
    named(
      'Flaky',
      flaky.map(({ task, arm, passed, trials }) => `${task} (${arm} passed ${passed} of ${trials})`),
    ),
    named('Always passed', always_passed),
    named('Never passed', never_passed),
    `A trial passes with a reward of ${pass_reward}. Costs are for a trial.`,
    ...(listed.length < runs.length
      ? [`Only the last runs are shown. "aec view" and --json have all ${runs.length}.`]
      : []),
  ]
  return [
    { heading: `${name}: ${plural(runs.length, 'run')}` },
    chart(runs.slice(-MAX_POINTS), arms),
    runTable(listed, arms),
    { lines },
  ]
}

/** A bar for each run. Rewards reach from 0 to 1, and costs from 0 to the arm's highest. */
function chart(runs: HistoryRun[], arms: string[]): Block {
  const bars = (values: (number | null)[], top: number): string =>
    values.map((value) => (value === null ? '·' : BARS[Math.round((value / (top || 1)) * (BARS.length - 1))])).join('')
  const rows = arms.flatMap((name, index) => {
    const points = runs.map((run) => run.arms.find((arm) => armName(arm) === name))
    const [means, costs] = [points.map((arm) => arm?.mean ?? null), points.map((arm) => arm?.cost_usd ?? null)]
    const top = Math.max(...costs.map((cost) => cost ?? 0))
    const reward = [
      arms.length > MAX_NAMED_ARMS ? `[${index + 1}] ${name}` : name,
      'reward',
      bars(means, 1),
      formatReward(means.at(-1) ?? null),
    ]
    return top > 0 ? [reward, ['', 'cost', bars(costs, top), formatCost(costs.at(-1) ?? null)]] : [reward]
  })
  const marks = runs.map(({ changes }) => (suiteChangesText(changes) ? '^' : ' ')).join('')
  return { table: [...rows, ...(marks.trim() ? [['', '', marks, 'tasks or graders changed']] : [])] }
}

function runTable(runs: HistoryRun[], arms: string[]): Block {
  const isRoomy = arms.length <= MAX_NAMED_ARMS
  const titles = isRoomy ? arms : arms.map((_, index) => `[${index + 1}]`)
  const rows = runs.map((run) => {
    const cells = arms.map((name) => {
      const { mean = null, cost_usd = null } = run.arms.find((arm) => armName(arm) === name) ?? {}
      return formatReward(mean) + (cost_usd && isRoomy ? ` for ${formatCost(cost_usd)}` : '')
    })
    return [run.run_id, formatCommit(run.git), ...cells, runNotes(run)]
  })
  return { table: [['run', 'commit', ...titles, ''], ...rows] }
}
