// The commands, the library and the viewer, on a small run and a large one. Run: npx jiti bench/commands.ts [TRIALS] [PATTERN]
// The large run is 20 real trials of a one-line agent, copied. A figure covers a whole process, unless it is a request's.
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import type { SuiteManifest } from '../dist/src/contracts/manifest.js'
import { readManifest, readTrials, writeRecord } from '../dist/src/evidence/run-folder.js'
import { trialFolder } from '../dist/src/evidence/trial-id.js'
import { walk } from '../dist/src/files/walk.js'
import { AEC, ONE_LINE_TASK, oneLineSuite, repository, scratchProject, startViewer } from './support.ts'

type Commands = Record<string, string[]>

const [NODE = '', CLI = ''] = AEC
const TASKS = 10
const SAME_USER = 'development_same_user'
const count = Number(process.argv[2] ?? 10_000)
const wanted = new RegExp(process.argv[3] ?? '')
const tasks = Array.from({ length: TASKS }, (_, task) =>
  Object.entries(ONE_LINE_TASK).map(([name, text]) => [name.replace('/t/', `/t${task}/`), text]),
)
const root = scratchProject({
  ...Object.fromEntries(tasks.flat()),
  'suites/s.yaml': suiteOf(1),
  'peak.cjs': "process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)))",
})
const inRoot = execa({ cwd: root, stdin: 'ignore' })
await inRoot(NODE, [CLI, 'run', '--out', 'run'])
await inRoot(NODE, [CLI, 'export', 'package', 'run', '--out', 'run.tgz'])
await inRoot(NODE, [CLI, 'run-local', 'dam-seepage', '--harness', 'oracle', '--isolation', SAME_USER, '--out', 'world'])
const steps = (await inRoot('find', ['world', '-name', 'steps.json'])).stdout

const ON_A_RUN: Commands = {
  'aec gate': [...AEC, 'gate', 'run'],
  'aec compare': [...AEC, 'compare', 'run', 'run'],
  'aec export csv': [...AEC, 'export', 'csv', 'run', '--out', 'out'],
  'aec run --resume, finished': [...AEC, 'run', '--resume', '--out', 'run'],
  readRun: script("await aec.readRun('run')"),
  planTrials: script('await aec.planTrials()'),
}
const PACK = { 'aec export package': [...AEC, 'export', 'package', 'run', '--out', 'run.tgz'] }
const UNPACK = { 'aec gate, on a package': [...AEC, 'gate', 'run.tgz'] }
const ATIF = { 'aec export atif': [...AEC, 'export', 'atif', 'run', '--out', 'out'] }
const MERGE = { 'aec merge': [...AEC, 'merge', 'run', '--out', 'out'] }
const lone = `agent: { harness: 'oracle' }, isolation: '${SAME_USER}'`

await compare(`A run of ${2 * TASKS} trials, or one task`, 3, {
  'an empty Node program': [NODE, '-e', '0'],
  ...ON_A_RUN,
  ...ATIF,
  ...PACK,
  ...UNPACK,
  ...MERGE,
  'aec init': ['sh', '-c', 'mkdir out && cd out && exec "$@"', 'sh', ...AEC, 'init'],
  'aec doctor': ['sh', '-c', '"$@"; [ $? -lt 2 ]', 'sh', ...AEC, 'doctor'],
  'aec check': [...AEC, 'check', 'tasks/t0', '--isolation', SAME_USER],
  'aec world replay': [...AEC, 'world', 'replay', steps],
  runTrial: script(`await aec.runTrial({ task: 'tasks/t0', ${lone} })`),
  runWorldActorSession: script(`await aec.runWorldActorSession({ world: 'dam-seepage', ${lone} })`),
  runExperiment: script('await aec.runExperiment()'),
})
await timeViewer()
await timeStop()

// What writes every file again gets a fifth of the trials, since a disk is slow to make and remove so many.
const fewer = count / 5
await enlarge(fewer)
await compare(`Packing ${fewer} trials`, 1, {
  'tar and gzip': ['tar', '--hard-dereference', '-czf', 'plain.tgz', 'run'],
  ...PACK,
})
await compare('Opening that package', 1, { 'aec gate, on its folder': [...AEC, 'gate', 'run'], ...UNPACK })
await compare(`Copying ${fewer} trials`, 1, { 'cp -r': ['cp', '-r', 'run', 'out'], ...MERGE, ...ATIF })

await enlarge(count)
const readAll = `const { readManifest, readTrials } = await import('${repository}dist/src/evidence/run-folder.js')
  for (const _ of readTrials('run', readManifest('run').suites[0]));`
await compare(`A run of ${count} trials`, 1, {
  'reading its records': [NODE, '--input-type=module', '-e', readAll],
  ...ON_A_RUN,
})
await timeViewer()

function suiteOf(repetitions: number): object {
  const treatments = { open: {}, told: { instruction: 'Take care.' } }
  return {
    ...oneLineSuite(repetitions),
    treatments,
    isolation: SAME_USER,
    gate: { control: 'open', early_stop: false },
  }
}

function script(code: string): string[] {
  return [NODE, '--input-type=module', '-e', `import * as aec from 'vitest-aec'; ${code}`]
}

/** Copies share their files as hard links. Resuming finds every trial done, and writes the manifest and the reports of the larger plan. */
async function enlarge(trials: number): Promise<void> {
  const run = join(root, 'run')
  const repetitions = Math.ceil(trials / (2 * TASKS))
  const [suite] = readManifest(run).suites as [SuiteManifest]
  for (const { record } of readTrials(run, { ...suite, repetitions: 1 })) {
    if (!record) throw new Error('a trial was not run')
    const evidence = [...walk(trialFolder(run, record.trial_id), ({ path }) => path === 'record.json')]
    for (let repetition = suite.repetitions + 1; repetition <= repetitions; repetition++) {
      const trial_id = record.trial_id.replace(/1$/, String(repetition))
      writeRecord(run, { ...record, trial_id, repetition })
      for (const { path, file, dirent } of evidence) {
        const copy = join(trialFolder(run, trial_id), path)
        if (dirent.isDirectory()) mkdirSync(copy)
        else linkSync(file, copy)
      }
    }
  }
  writeFileSync(join(root, 'suites/s.yaml'), JSON.stringify(suiteOf(repetitions)))
  await inRoot(NODE, [CLI, 'run', '--resume', '--out', 'run'])
}

/** Each command's best round, beside the first command's. Processor time is the steadier figure on a shared machine. */
async function compare(title: string, rounds: number, commands: Commands): Promise<void> {
  const chosen = Object.entries(commands).filter(([name], index) => index === 0 || wanted.test(name))
  if (chosen.length < 2) return
  console.log(`${title.padEnd(32)}${'clock'.padStart(17)}${'processor'.padStart(17)}`)
  let base: number[] | undefined
  for (const [name, command] of chosen) {
    const samples = []
    for (let round = 0; round < rounds; round++) samples.push(await measure(command))
    const { seconds = [], megabytes } = samples.sort((a, b) => (a.seconds[0] ?? 0) - (b.seconds[0] ?? 0))[0] ?? {}
    base ??= seconds
    const figures = seconds.map(
      (s, at) => `${s.toFixed(2).padStart(8)} s${(s / (base?.[at] ?? 1)).toFixed(1).padStart(6)}x`,
    )
    console.log(`  ${name.padEnd(30)}${figures.join('')}${megabytes ? `${String(megabytes).padStart(6)} MB` : ''}`)
  }
}

async function measure(command: string[]): Promise<{ seconds: number[]; megabytes: number }> {
  rmSync(join(root, 'out'), { recursive: true, force: true })
  writeFileSync(join(root, 'peak'), '0')
  const env = { TIMEFORMAT: '%R %U %S', NODE_OPTIONS: `--require "${root}/peak.cjs"`, LC_ALL: 'C' }
  const { stderr } = await inRoot('bash', ['-c', 'time "$@"', 'bash', ...command], { env, stdout: 'ignore' })
  const [clock = 0, user = 0, system = 0] = stderr.split(/\s/).slice(-3).map(Number)
  const megabytes = Math.round(Number(readFileSync(join(root, 'peak'), 'utf8')) / 1024)
  return { seconds: [clock, user + system], megabytes }
}

async function timeViewer(): Promise<void> {
  if (!wanted.test('aec view')) return
  const started = performance.now()
  const viewer = await startViewer(root, 'run')
  const { origin, search } = viewer.url
  const figures = [`listens after ${Math.round(performance.now() - started)} ms`]
  const requests = { page: '/', run: '/api/run', pulse: '/api/pulse', file: '/api/file' }
  for (const [name, path] of Object.entries(requests)) {
    const times = []
    for (let round = 0; round < 5; round++) {
      const asked = performance.now()
      const response = await fetch(`${origin}${path}${search}&trial=s/t0/a/open/1&path=trajectory.jsonl`)
      if (!response.ok) throw new Error(await response.text())
      await response.arrayBuffer()
      times.push(performance.now() - asked)
    }
    figures.push(`${name} ${times.sort((a, b) => a - b)[2]?.toFixed(1)} ms`)
  }
  console.log(`aec view ${figures.join(', ')}`)
  await viewer.stop()
}

async function timeStop(): Promise<void> {
  if (!wanted.test('aec stop')) return
  const waiting = { ...oneLineSuite(1, {}, 'sleep 60'), tasks: ['tasks'], isolation: SAME_USER }
  writeFileSync(join(root, 'waiting.yaml'), JSON.stringify(waiting))
  await compare('Four trials in flight', 1, {
    'aec run --detach': [...AEC, 'run', 'waiting.yaml', '--detach'],
    'aec stop': [...AEC, 'stop'],
  })
}
