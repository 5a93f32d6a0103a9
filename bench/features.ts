// What each feature of a data set costs, through each interface. Run: npx jiti bench/features.ts [ROWS...]
import { serveModel } from './scripted-model.ts'
import { AEC, printRace, race, scratchProject, startViewer, VITEST } from './support.ts'

const MODEL = 'openai-compatible/m'
const exact = { equals: '{{answer}}' }
const judged = { judge: 'It says {{answer}}.', model: 'openai-compatible/judge' }
const sandboxed = { harness: 'command', command: ['sh', '-c', 'cat > question'] }
const hasQuestion = { tests: { command: 'grep -q twice question' } }

/** The keys of a `tasks` entry, its agent, and further keys of its suite. */
const FEATURES: Record<string, [entry: object, agent?: object, settings?: object]> = {
  plain: [{ scorers: { exact } }],
  'own-scorer': [{ scorers: { own: '../own.ts' } }],
  judge: [{ scorers: { judged } }],
  user: [{ scorers: { any: { matches: '\\d' } }, user: { model: MODEL, persona: 'Be brief.', max_turns: 2 } }],
  command: [{ scorers: hasQuestion }, sandboxed],
  setup: [{ scorers: hasQuestion, workspace: { setup: 'seq 2000 | xargs touch' } }, sandboxed],
  service: [{ scorers: hasQuestion, services: { idle: { command: 'sleep 600', ready: 'true' } } }, sandboxed],
  replay: [{ scorers: { exact } }, undefined, { repetitions: 4, gate: { baseline: 'baseline.json' } }],
}

const model = await serveModel()
for (const count of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10, 500]) await compare(count)
model.close()

async function compare(count: number): Promise<void> {
  const suites = Object.entries(FEATURES).map(
    ([name, [entry, agent = { harness: 'model', model: MODEL }, settings]]) => [
      `suites/${name}.yaml`,
      {
        tasks: [{ dataset: '../rows.csv', instruction: '{{question}}', good_answer: '{{answer}}', ...entry }],
        agents: { a: agent },
        min_reward: 1,
        ...settings,
      },
    ],
  )
  const root = scratchProject({
    ...Object.fromEntries(suites),
    'rows.csv': `question,answer\n${Array.from({ length: count }, (_, n) => `What is twice ${n}?,${2 * n}\n`).join('')}`,
    'own.ts': `import { defineScorer } from 'vitest-aec'
      export default defineScorer(({ row, finalText }) => finalText === row.answer)`,
  })
  const routes = { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: 'sk-made-up-key-0123456789' }
  const env = { HOME: root, PATH: '/usr/bin:/bin', AEC_CONCURRENCY: '4', ...routes }
  const commands = Object.keys(FEATURES).flatMap((name) => [
    [`${name}, aec run`, [...AEC, 'run', name, '--out', `runs/${name}`]],
    [`${name}, Vitest`, [...VITEST, '--project', 'aec', `suites/${name}.yaml`]],
    [`${name}, the library`, library(`process.exitCode = (await aec.runExperiment('${name}')).failures.length && 1`)],
  ])
  const others = {
    'judge, aec score': [...AEC, 'score', 'runs/judge', '--out', 'again/judge'],
    'command, aec score': [...AEC, 'score', 'runs/command', '--out', 'again/command'],
    'judge, aec check': [...AEC, 'check', 'suites/judge.yaml'],
    'plain, aec export prime-lab': [...AEC, 'export', 'prime-lab', 'suites/plain.yaml', '--out', 'exported'],
  }
  const recording = { 'replay, recording': [...AEC, 'run', 'replay', '--update-baseline'] }
  const seconds = await race({ ...recording, ...Object.fromEntries(commands), ...others }, root, 1, env)
  printRace(`${count} rows, 4 at once`, seconds, 'plain, aec run')
  for (const name of Object.keys(FEATURES))
    console.log(`  ${name}, aec view: ${(await timeViewer(root, name)).toFixed(2)} s`)
}

/** The seconds from its start until it has sent the page and the run's data. */
async function timeViewer(root: string, name: string): Promise<number> {
  const started = performance.now()
  const viewer = await startViewer(root, `runs/${name}`)
  const { origin, search } = viewer.url
  for (const path of ['/', '/api/run']) {
    const response = await fetch(origin + path + search)
    const body = await response.text()
    if (!response.ok) throw new Error(body)
  }
  const seconds = (performance.now() - started) / 1000
  await viewer.stop()
  return seconds
}

function library(code: string): string[] {
  return [process.execPath, '--input-type=module', '-e', `import * as aec from 'vitest-aec'; ${code}`]
}
