// The gate's error rates on simulated agents, and the time to analyse a large run. Run: npx jiti bench/gate.ts [runs]
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { meanOf } from '../dist/src/analysis/rewards.js'
import { readRecord, writeManifest, writeRecord } from '../dist/src/evidence/run-folder.js'
import { planLooks } from '../dist/src/gate/looks.js'
import { Gate } from '../dist/src/gate/sequential-test.js'
import { readReport } from '../dist/src/results/judge-run.js'
import { newManifest } from '../dist/src/run/manifest.js'
import { formatTable } from '../dist/src/text/format.js'
import { passRate } from '../test/replay/simulation.ts'
import { filled, gateAgainst, madeUpSuite } from '../test/support/made-up-run.ts'

const RUNS = Number(process.argv[2] ?? 4000)
const [MARGIN, ALPHA, NAIVE_DROP] = [0.1, 0.05, 0.05]
const SIZES = [
  [5, 3],
  [20, 5],
  [50, 6],
  [200, 1],
] as const
let state = 1

console.log(`${RUNS} simulated runs a row; both arms run afresh; task pass rates from Beta(0.5, 0.4).`)
const rows = [['suite', 'true drop', 'regression', 'pass', 'trials used', 'naive fails', 'naive passes', 'target']]
for (const [tasks, repetitions] of SIZES) {
  for (const drop of [0, MARGIN, 0.3]) {
    const { regression, pass, used, naive } = simulate(tasks, repetitions, drop)
    const met = drop === 0 ? regression <= ALPHA : drop === MARGIN ? pass <= ALPHA : tasks === 50 ? used <= 0.25 : null
    if (met === false) process.exitCode = 1
    const shares = [regression, pass, used, naive, 1 - naive].map((share) => `${(100 * share).toFixed(1)}%`)
    rows.push([`${tasks} × ${repetitions}`, String(drop), ...shares, met === null ? '' : met ? 'met' : 'MISSED'])
  }
}
console.log(formatTable(rows))
await timeAnalysis()

function simulate(
  tasks: number,
  repetitions: number,
  drop: number,
): Record<'regression' | 'pass' | 'used' | 'naive', number> {
  const looks = planLooks(tasks, repetitions, ALPHA, true)
  const design = { looks, margin: MARGIN, maxInvalid: 0.1, storedBaseline: false, passesAgainstZero: false }
  const shares = { regression: 0, pass: 0, inconclusive: 0, used: 0, naive: 0 }
  for (let run = 0; run < RUNS; run++) {
    let rates: number[]
    do rates = Array.from({ length: tasks }, () => passRate(random))
    while (meanOf(rates) <= drop)
    // Every task keeps the same share of its rate, so the suite's expected score falls by exactly the drop.
    const [baseline = [], candidate = []] = [1, 1 - drop / meanOf(rates)].map((kept) =>
      rates.map((rate) => Array.from({ length: repetitions }, () => Number(random() < rate * kept))),
    )
    const gate = new Gate([{ baseline, candidate }], design).advance()
    const last = looks[gate.taken - 1] ?? { tasks, rounds: repetitions }
    shares[gate.verdict] += 1 / RUNS
    shares.used += (last.tasks * last.rounds) / (tasks * repetitions) / RUNS
    if (meanOf(baseline.flat()) - meanOf(candidate.flat()) > NAIVE_DROP + 1e-9) shares.naive += 1 / RUNS
  }
  return shares
}

async function timeAnalysis(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'bench-gate-'))
  try {
    const arm = (): (number | null)[][] => filled(5000, 10, () => Number(random() < 0.6))
    const { suite, trials } = madeUpSuite({ open: arm(), guided: arm() }, gateAgainst('open', { early_stop: false }))
    writeManifest(folder, { ...newManifest('made-up', null, {}), status: 'completed', suites: [suite] })
    for (const { record } of trials) if (record) writeRecord(folder, record)
    // Untimed, so that both timed passes find the files equally cached.
    await readReport(folder)
    const start = performance.now()
    for (const { id } of trials) readRecord(folder, id)
    const reading = performance.now() - start
    await readReport(folder)
    const all = performance.now() - start - reading
    console.log(
      `\nSummary and gate of ${trials.length} records: ${(all / 1000).toFixed(1)} s, ${(all / reading).toFixed(1)} times just reading them.`,
    )
  } finally {
    rmSync(folder, { recursive: true })
  }
}

function random(): number {
  state = (state * 48271) % 2147483647
  return state / 2147483647
}
