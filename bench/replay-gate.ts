// The error rates and the paid trials of a gate that replays. Run: npx jiti bench/replay-gate.ts [paid | errors [part/parts]]
import { formatTable } from '../dist/src/text/format.js'
import { MARGIN, type Setting, seeded, simulate } from '../test/replay/simulation.ts'

const ALPHA = 0.05
/** A rate is measured until it is two standard errors below alpha, in steps of so many runs. */
const RUNS = { step: 300, most: 9000 }
const [mode = 'paid', part = '1/1'] = process.argv.slice(2)
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`

if (mode === 'paid') paidTrials()
else errorRates()

function paidTrials(): void {
  const usual = {
    tasks: 50,
    repetitions: 6,
    arms: 1,
    rewards: 'binary',
    misses: 'trials',
    invalid: 'none',
    drop: 0,
  } as const
  const mean = (setting: Partial<Setting>): { paid: number; row: string[] } => {
    const { runs, paid, pass, regression } = simulate({ ...usual, share: 1, ...setting }, 3000, seeded(1))
    return { paid: paid / runs, row: [(paid / runs).toFixed(1), percent(pass / runs), percent(regression / runs)] }
  }
  const live = mean({ misses: 'first call', looks: 'live' })
  const cases: [string, Partial<Setting>, number?][] = [
    ['no call', { share: 0 }, 0],
    ['a tenth of the trials', { share: 0.1 }, 5],
    ['a quarter', { share: 0.25 }, 30],
    ['a quarter, with a drop of 0.1', { share: 0.25, drop: MARGIN }],
    ['half', { share: 0.5 }],
    ['all, after their first call', { share: 1 }],
    ['all, at their first call', { misses: 'first call' }, live.paid * 1.05],
  ]
  const rows = cases.map(([name, setting, most]) => {
    const { paid, row } = mean(setting)
    if (paid > (most ?? Infinity)) process.exitCode = 1
    return [name, ...row, most === undefined ? '' : `${paid <= most ? 'met' : 'MISSED'}: at most ${most.toFixed(0)}`]
  })
  console.log('50 tasks × 6 repetitions, 3000 simulated pull requests a row.')
  console.log(
    formatTable([
      ['the change touches', 'paid trials', 'pass', 'regression', 'target'],
      ...rows,
      ['(no recording)', ...live.row, ''],
    ]),
  )
}

function errorRates(): void {
  const [index = 1, count = 1] = part.split('/').map(Number)
  const results = settings().flatMap((setting, place) => {
    if (place % count !== index - 1) return []
    const random = seeded(place + 1)
    const verdict = setting.drop === 0 ? 'regression' : 'pass'
    let [errors, runs] = [0, 0]
    do {
      const totals = simulate(setting, RUNS.step, random)
      if (!totals) return []
      errors += totals[verdict]
      runs += totals.runs
    } while (runs < RUNS.most && errors / runs + 2 * Math.sqrt((ALPHA * (1 - ALPHA)) / runs) > ALPHA)
    return [{ setting, rate: errors / runs, runs }]
  })
  for (const [name, drop] of [
    ['False alarms', 0],
    ['False passes', MARGIN],
  ] as const) {
    const own = results.filter(({ setting }) => setting.drop === drop).sort((a, b) => b.rate - a.rate)
    console.log(`${name}, the worst of ${own.length} settings:`)
    for (const { setting, rate, runs } of own.slice(0, 3))
      console.log(`  ${percent(rate)} of ${runs}: ${Object.values(setting).join(', ')}`)
  }
  if (results.some(({ rate }) => rate > ALPHA)) process.exitCode = 1
}

/** Every size, kind of reward and kind of miss, with no drop and with one of the margin. The rest is drawn. */
function settings(): Setting[] {
  const random = seeded(7)
  const pick = <Item>(...items: Item[]): Item => items[Math.floor(random() * items.length)] as Item
  const sizes = [
    [5, 3],
    [10, 3],
    [12, 5],
    [20, 5],
    [100, 1],
    [50, 6],
  ] as const
  return sizes.flatMap(([tasks, repetitions]) =>
    (['binary', 'graded', 'nearly perfect'] as const).flatMap((rewards) =>
      (['trials', 'tasks', 'failing', 'passing', 'flaky', 'race', 'silent', 'first call'] as const).flatMap((misses) =>
        [0, MARGIN].map(
          (drop): Setting => ({
            tasks,
            repetitions,
            arms: pick(1, 1, 3),
            rewards,
            misses,
            share: pick(0.25, 0.5, 1),
            invalid: pick('none', 'none', 'random', 'harm'),
            drop,
            looks: pick(undefined, undefined, undefined, 'single' as const),
          }),
        ),
      ),
    ),
  )
}
