// What one more trial costs on a large workspace, beside one `cp -a` of it. Run: npx jiti bench/workspace.ts
import { randomBytes } from 'node:crypto'
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { AEC, ONE_LINE_TASK, oneLineSuite, scratchProject } from './support.ts'

const TRIALS = 24
const COPIES = 5
const SCRIPT = 'echo more >> input.txt; echo 42 > output.md'

/** Root gets overlays. Without the right to mount, it gets the copies that an ordinary user does. */
const WAYS: Record<string, string[]> =
  process.getuid?.() === 0 ? { overlays: [], copies: ['setpriv', '--bounding-set', '-sys_admin'] } : { copies: [] }

const WORKSPACES: Record<string, (folder: string) => void> = {
  'one small file': () => {},
  '20,000 files in 2,000 folders': (folder) => writeFiles(folder, (n) => `deps/${n % 200}/${n % 2000}`),
  '20,000 files in one folder': (folder) => writeFiles(folder, () => '.'),
  'one file of 1 GB': (folder) => {
    for (let part = 0; part < 100; part++) appendFileSync(join(folder, 'data.bin'), randomBytes(10_000_000))
  },
}

for (const [name, fill] of Object.entries(WORKSPACES)) {
  const root = scratchProject({ ...ONE_LINE_TASK, 'suites/s.yaml': oneLineSuite(TRIALS, {}, SCRIPT) })
  const environment = join(root, 'tasks/t/environment')
  fill(environment)
  const copy = await copyMs(environment, join(root, 'copy'))
  console.log(`${name}: cp -a takes ${copy.toFixed(0)} ms`)
  for (const [way, prefix] of Object.entries(WAYS)) {
    for (const concurrency of [1, 4]) {
      const { first, further } = await trialMs([...prefix, ...AEC, 'run', '--concurrency', String(concurrency)], root)
      const cost = `${further.toFixed(0)} ms, ${(further / copy).toFixed(2)} of a cp -a`
      console.log(`  ${way}, ${concurrency} at once: one more trial takes ${cost}; the first ends after ${first} ms`)
    }
  }
  rmSync(environment, { recursive: true })
}

function writeFiles(root: string, folderOf: (number: number) => string): void {
  for (let number = 0; number < 20_000; number++) {
    mkdirSync(join(root, folderOf(number)), { recursive: true })
    writeFileSync(join(root, folderOf(number), `${number}.js`), `// ${number}\n`.repeat(20 + (number % 400)))
  }
}

async function copyMs(from: string, to: string): Promise<number> {
  const times: number[] = []
  for (let round = 0; round < COPIES; round++) times.push((await execa('cp', ['-a', from, `${to}${round}`])).durationMs)
  for (let round = 0; round < COPIES; round++) rmSync(`${to}${round}`, { recursive: true })
  return times.sort((a, b) => a - b)[COPIES >> 1] ?? 0
}

/** `further` is the mean time between two ends, over the last half of the run: by then every slot has its copy. */
async function trialMs([file = '', ...args]: string[], root: string): Promise<{ first: number; further: number }> {
  const started = Date.now()
  await execa(file, args, { cwd: root })
  const ends = readFileSync(join(root, '.aec/runs/latest/records.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => Date.parse(JSON.parse(line).timing.ended_at))
    .sort((a, b) => a - b)
  const half = TRIALS / 2
  return { first: (ends[0] ?? 0) - started, further: ((ends.at(-1) ?? 0) - (ends[half - 1] ?? 0)) / half }
}
