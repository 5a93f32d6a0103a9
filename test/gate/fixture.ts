import { execaSync } from 'execa'
import { answerTask, createProject, type Files, type Project, SAME_USER, shellAgent } from '../support/project.ts'

export const BASELINE = 'suites/baselines/s.json'

/** Three tasks and an agent that gives the same answer to all: 42 scores 1, and 0 scores 0. */
export function suiteOf(answer: number | string = 42, more: object = {}, gate: object = {}) {
  return {
    tasks: ['../tasks'],
    agents: { mine: shellAgent('echo $ANSWER > output.md', { env: { ANSWER: answer } }) },
    repetitions: 4,
    retries: 0,
    isolation: SAME_USER,
    gate: { baseline: 'baselines/s.json', margin: 0.5, ...gate },
    ...more,
  }
}

export function gatedProject(files: Files = {}): Project {
  const tasks = ['a', 'b', 'c'].map((name) => answerTask(`tasks/${name}`))
  return createProject(Object.assign({ 'suites/s.yaml': suiteOf() }, ...tasks, files))
}

export function gateOf(project: Project, run = '.aec/runs/latest') {
  return project.json(`${run}/summary.json`).suites[0].gate
}

export function commitAll(project: Project): void {
  project.write({ '.gitignore': 'node_modules\n' })
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false']
  for (const args of [
    ['init', '-q', '-b', 'main'],
    ['add', '-A'],
    [...identity, 'commit', '-qm', 'Add a gate'],
  ])
    execaSync('git', args, { cwd: project.root })
}
