// The history of many runs, in the terminal and in the viewer. Run: npx jiti bench/history.ts [RUNS] [TASKS]
// One real run of a world's own policy is made, and its files are copied with other times and commits.
import { hash } from 'node:crypto'
import { copyFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { readManifest, writeManifest } from '../dist/src/evidence/run-folder.js'
import { appears, launchChromium, medians, time } from './browser.ts'
import { AEC, printRace, scratchProject, startViewer } from './support.ts'

const [NODE = '', CLI = ''] = AEC
const [runs = 200, seeds = 100] = process.argv.slice(2).map(Number)
const root = scratchProject({
  'suites/s.yaml': {
    tasks: [{ world: 'dam-seepage', seeds }],
    agents: { oracle: { harness: 'oracle' }, noop: { harness: 'noop' } },
    treatments: { open: {}, told: { instruction: 'Take care.' } },
    isolation: 'development_same_user',
  },
})
await execa(NODE, [CLI, 'run', '--out', 'real'], { cwd: root })
const manifest = readManifest(join(root, 'real'))
for (let day = 1; day < runs; day++) {
  const folder = join(root, '.aec', 'runs', `copy-${day}`)
  const started_at = new Date(Date.parse(manifest.started_at) - day * 86_400_000).toISOString()
  writeManifest(folder, { ...manifest, started_at, git: { revision: hash('sha1', String(day)), dirty: false } })
  copyFileSync(join(root, 'real', 'rewards.json'), join(folder, 'rewards.json'))
}

const viewer = await startViewer(root)
const browser = await launchChromium()
const ways = {
  'aec history': () => time(() => execa(NODE, [CLI, 'history'], { cwd: root })),
  'aec view, a new page to its chart': async () => {
    const page = await browser.newPage()
    const opened = () => page.goto(`${viewer.url}#view=history`).then(() => appears(page, '.plot path'))
    return time(opened).finally(() => page.close())
  },
}
printRace(`The history of ${runs} runs of ${seeds * 4} trials`, await medians(ways, (way) => way()), 'aec history')
await viewer.stop()
await browser.close()
