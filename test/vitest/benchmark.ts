import { answerTask, createProject, type Files, SAME_USER } from '../support/project.ts'

/** Two suites in YAML, one in the config, and a unit test. Each agent notes its launch. */
export function benchmark(files: Files = {}) {
  const project = createProject({ ...answerTask('tasks/one'), ...answerTask('tasks/two'), launches: '' })
  project.write({
    'agent.sh': `echo >> ${project.path('launches')}; echo 42`,
    'aec.config.ts': `import { defineConfig } from 'vitest-aec'
export default defineConfig({
  defaults: { isolation: '${SAME_USER}', answer_file: 'output.md', agents: { mine: { harness: 'command', command: ['bash', './agent.sh'] } } },
  suites: [{ name: 'inline', tasks: ['tasks/one'] }],
})`,
    'suites/a.yaml': 'tasks:\n  - ../tasks/one\n  - ../tasks/two\nrepetitions: 2\n',
    'suites/b.yml': 'tasks: [../tasks/two]\n',
    'suites/local/task.toml': '',
    'suites/local/environment/docker-compose.yaml': 'services: {}',
    'unit.test.ts': "import { expect, test } from 'vitest'\ntest('adds', () => expect(1 + 1).toBe(2))",
    ...files,
  })
  return {
    ...project,
    launches: () => project.read('launches').length,
    ids: (run?: string) => project.records(run).map(({ trial_id }) => trial_id),
  }
}
