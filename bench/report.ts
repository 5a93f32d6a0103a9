// The report of a large run: writing it, opening it, and opening a huge trajectory. Run: npx jiti bench/report.ts [TRIALS]
// The run is 50 real trials of a world's own policy, copied; its long trajectories are made up.
import { cpSync, linkSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { execa } from 'execa'
import type { Page } from 'playwright-core'
import type { TrialRecord } from '../dist/src/contracts/record.js'
import { readManifest, readTrials, writeManifest, writeRecord } from '../dist/src/evidence/run-folder.js'
import { trialFolder } from '../dist/src/evidence/trial-id.js'
import { writeReports } from '../dist/src/report/index.js'
import { writePack } from '../dist/src/report/pack.js'
import { appears, launchChromium, medians, time } from './browser.ts'
import { AEC, printRace, repository, scratchProject, startViewer } from './support.ts'

const [NODE = '', CLI = ''] = AEC
const SEEDS = 25
const count = Number(process.argv[2] ?? 10_000)
const root = scratchProject({
  'suites/s.yaml': {
    tasks: [{ world: 'dam-seepage', seeds: SEEDS }],
    agents: { oracle: { harness: 'oracle' } },
    treatments: { open: {}, told: { instruction: 'Take care.' } },
    isolation: 'development_same_user',
  },
})
await execa(NODE, [CLI, 'run', '--out', 'real'], { cwd: root })
const real = join(root, 'real')
const manifest = readManifest(real)
const records = manifest.suites.flatMap((suite) => [...readTrials(real, suite)].flatMap(({ record }) => record ?? []))

const runs = { '1 kB trajectories': await enlarge('short', 1e3), '1 MB trajectories': await enlarge('long', 1e6) }
const browser = await launchChromium()
let peak = 0
const writing = await medians(runs, async (run) => {
  const script = `const { writeReports } = await import('${repository}dist/src/report/index.js')
    const started = performance.now()
    await writeReports('${run}')
    console.log((performance.now() - started) / 1000, process.resourceUsage().maxRSS / 1024)`
  const [seconds, megabytes] = (await execa(NODE, ['--input-type=module', '-e', script])).stdout.split(' ')
  peak = Math.max(peak, Math.round(Number(megabytes)))
  return Number(seconds)
})
printRace(`Writing all the files of ${count} trials, in at most ${peak} MB`, writing, '1 kB trajectories')
const opening = await medians(runs, (run) =>
  timePage(fromDisk(run), async (page) => {
    await appears(page, '.grid td a')
    await page.locator('header a', { hasText: 'Trials' }).click()
    await appears(page, '.trials tbody tr')
  }),
)
const sizes = Object.values(runs).map((run) => statSync(join(run, 'report.html')).size)
printRace(`From disk to the overview and on to the list (${sizes.join(' and ')} bytes)`, opening, '1 kB trajectories')

const [first] = records as [TrialRecord]
console.log("Writing one trial's pack")
for (const bytes of [1e3, 1e6, 1e8]) {
  const record = lengthen(real, first, bytes)
  const { seconds = 0 } = await medians({ seconds: record }, () => time(() => writePack(real, record)))
  console.log(`  trajectory of ${bytes / 1e6} MB: ${(seconds * 1000).toFixed(2)} ms`)
}
// The page must not hold the short pack that the run began with.
await writeReports(real)
const viewer = await startViewer(root, real)
const served = viewer.url.href
const trial = `#trial=${first.trial_id}&tab=trajectory`
const start = (page: Page) => page.locator('.line').first().waitFor()
const whole = (page: Page) => start(page).then(() => page.locator('progress').waitFor({ state: 'detached' }))
const ways = {
  'from disk, first lines': () => timePage(fromDisk(real) + trial, start),
  'aec view, first lines': () => timePage(served + trial, start),
  'aec view, all of it': () => timePage(served + trial, whole),
}
printRace('A trajectory of 100 MB', await medians(ways, (way) => way()), 'aec view, first lines')
await viewer.stop()
await browser.close()

/** Every repetition of a trial shares its files, as hard links. */
async function enlarge(name: string, bytes: number): Promise<string> {
  const run = join(root, name)
  const repetitions = Math.ceil(count / records.length)
  cpSync(real, run, { recursive: true })
  writeManifest(run, { ...manifest, suites: manifest.suites.map((suite) => ({ ...suite, repetitions })) })
  for (const original of records) {
    const record = lengthen(run, original, bytes)
    await writePack(run, record)
    for (let repetition = 2; repetition <= repetitions; repetition++) {
      const trial_id = record.trial_id.replace(/1$/, String(repetition))
      writeRecord(run, { ...record, trial_id, repetition })
      for (const file of ['trajectory.jsonl', 'report.js'])
        linkSync(join(trialFolder(run, record.trial_id), file), join(trialFolder(run, trial_id), file))
    }
  }
  return run
}

/** Gives a trial a trajectory of about this size, in lines of 1 kB. */
function lengthen(run: string, record: TrialRecord, size: number): TrialRecord {
  const words = (): string => Array.from({ length: 105 }, () => Math.random().toFixed(6)).join(' ')
  const line = (): string => `${JSON.stringify({ session_id: 's', role: 'assistant', content: words() })}\n`
  const text = Array.from({ length: size / 1000 }, line).join('')
  writeFileSync(join(trialFolder(run, record.trial_id), 'trajectory.jsonl'), text)
  const artefacts = record.artefacts.map((kept) =>
    kept.role === 'trajectory' ? { ...kept, bytes: text.length } : kept,
  )
  const longer = { ...record, artefacts }
  writeRecord(run, longer)
  return longer
}

function fromDisk(run: string): string {
  return pathToFileURL(join(run, 'report.html')).href
}

async function timePage(url: string, use: (page: Page) => Promise<unknown>): Promise<number> {
  const page = await browser.newPage()
  return time(() => page.goto(url).then(() => use(page))).finally(() => page.close())
}
