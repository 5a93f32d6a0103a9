import { execaSync } from 'execa'
import { answerTask, createProject, type Files, type Project, SAME_USER, shellAgent } from '../support/project.ts'
import { callModel } from '../support/trials.ts'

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

/** A call to the scripted provider then costs about 0.1. */
export const PRICES = { 'openai/gpt-5.5': { input: 100, output: 600, cache_read: 0 } }
export const CALL = callModel()

/** An agent that answers rightly if its one call through the gateway succeeds, and exits 0 either way. */
export function caller({ url }: { url: string }, script = `${CALL} && echo 42 > output.md; true`) {
  return shellAgent(script, { model: 'openai/gpt-5.5', base_url: `${url}/v1` })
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
