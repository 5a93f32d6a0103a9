import { expect, onTestFinished, test, vi } from 'vitest'
import { answerTask, createProject, SAME_USER } from '../support/project.ts'
import { benchmark } from './benchmark.ts'

const PATIENCE = { timeout: 60_000 }

/**
 * Starts watch mode, and gives a function that waits for the end of a further run, after which `check` passes.
 * Runs are not counted, since a watcher may see one write as two: the file is emptied, and then filled.
 */
function watch(project) {
  const watching = project.vitest(['--watch', '--project', 'aec'])
  onTestFinished(async () => {
    watching.kill('SIGINT')
    await watching
  })
  let output = ''
  let read = 0
  watching.stdout.on('data', (chunk) => (output += chunk))
  return async (check = (_printed: string) => {}) => {
    await vi.waitFor(() => {
      const lastRun = output.slice(read).split('RERUN').at(-1)
      expect(lastRun).toMatch(/(Waiting|Watching) for file changes/)
      check(lastRun)
    }, PATIENCE)
    read = output.length
    return output
  }
}

test('watch mode pays once for an unchanged trial, and never reuses a changed one', async () => {
  const project = benchmark()
  const rest = watch(project)
  const restsAt = (launches, trials) =>
    rest(() => expect([project.launches(), project.ids().length]).toEqual([launches, trials]))
  await restsAt(6, 6)
  project.write({ 'suites/a.yaml': 'tasks: [../tasks]\nrepetitions: 3\n' })
  await restsAt(8, 6)
  project.write({ 'tasks/two/instruction.md': 'Another question.' })
  await restsAt(12, 7)
  project.write({ 'agent.sh': project.read('agent.sh').replace('42', '41') })
  await restsAt(20, 8)
  const { run_id } = project.json('.aec/runs/latest/manifest.json')
  expect(project.records().map((record) => [record.run_id, record.evaluation.reward])).toEqual(
    Array(8).fill([run_id, 0.5]),
  )
  project.write({ 'vitest.config.ts': `${project.read('vitest.config.ts')}\n` })
  await restsAt(20, 8)
})

test('watch mode runs again when a missing file or a first config appears, and reads an edited .env', async () => {
  const project = createProject({
    ...answerTask(),
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents: { a: { harness: 'command', command: ['bash', '../agent.sh'], secrets: ['ANSWER'] } },
    },
  })
  const rewards = () => project.records().map(({ evaluation }) => evaluation.reward)
  const rest = watch(project)
  await rest()
  project.write({ 'agent.sh': 'echo $ANSWER | tail -c 3' })
  await rest()
  project.write({ '.env': 'ANSWER=the-answer-is-41' })
  await rest(() => expect(rewards()).toEqual([0.5]))
  project.write({ '.env': 'ANSWER=the-answer-is-42' })
  await rest()
  project.write({ 'aec.config.yaml': { defaults: { repetitions: 2 } } })
  await rest(() => expect(rewards()).toEqual([0.5, 1]))
})

test('watch mode follows the profile of a world that a test plays', async () => {
  const project = createProject({
    'count.json': { count: 1 },
    'count.ts': `export default { name: 'count', instruction: 'Wait.', init: (profile) => profile, observe: (state) => state,
  actions: { wait: { description: 'Wait.', step: (state) => ({ state }) } }, terminated: () => null, evaluate: () => ({ reward: 0 }) }`,
    'count.aec.ts': `import { expect, test } from 'vitest-aec/test'
test('starts', async ({ world }) => expect((await world.open('./count.ts', { profile: './count.json' })).observe().count).toBe(1))`,
  })
  const rest = watch(project)
  await rest((printed) => expect(printed).toMatch(/Tests +1 passed/))
  project.write({ 'count.json': { count: 2 } })
  await rest((printed) => expect(printed).toMatch(/Tests +1 failed/))
})

test("watch mode takes neither a package's YAML nor a config with no suites for a suite", async () => {
  const data = 'suites/tasks/t/environment/data.yaml'
  const project = createProject({
    ...answerTask('suites/tasks/t'),
    [data]: { a: 1 },
    'aec.config.yaml': { concurrency: 2 },
    'suites/s.yaml': { tasks: ['./tasks'], isolation: SAME_USER, agents: { a: { harness: 'oracle' } } },
  })
  const rest = watch(project)
  await rest()
  project.write({ 'aec.config.yaml': { concurrency: 3 } })
  await rest()
  project.write({ [data]: { a: 2 } })
  expect(await rest()).not.toMatch(/fail/i)
})
