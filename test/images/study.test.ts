import { readFileSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { needsImages, TINY } from '../support/images.ts'
import { createProject, repository } from '../support/project.ts'
import { bySteps, scriptedModel } from '../support/scripted-model.ts'

/** Looks for the skill's text in all of the image, and in what the trial adds to it. */
const SEARCH = `find / -name SKILL.md -not -path '/proc/*' -exec grep -h '^Answer' {} + | sort -u > /app/out`

test("the manual's study gives a task's skills to one arm only, although the Dockerfile copies them", async ({
  skip,
}) => {
  const env = await needsImages(skip)
  const project = createProject({
    'bench/tasks/t/task.toml': '',
    'bench/tasks/t/instruction.md': 'Write the answer to /app/out.',
    'bench/tasks/t/environment/Dockerfile': `FROM ${TINY}\nWORKDIR /app\nCOPY skills /root/.claude/skills\n`,
    'bench/tasks/t/environment/skills/method/SKILL.md': '# The method\nAnswer 42\n',
    'bench/tasks/t/environment/skills/licenses/MIT.txt': 'A licence',
    'bench/tasks/t/solution/solve.sh': 'cp /root/.claude/skills/method/SKILL.md /app/out',
    'bench/tasks/t/tests/test.sh': `r=0; [ -e /app/out ] && r=0.5; grep -qs 42 /app/out && r=1; echo $r > /logs/verifier/reward.txt`,
  })
  const git = (...args: string[]) =>
    execa('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], { cwd: project.path('bench') })
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'First']]) await git(...args)
  const search = {
    id: 'call_1',
    name: 'repl',
    arguments: JSON.stringify({ code: `await sh(${JSON.stringify(SEARCH)})` }),
  }
  const model = await scriptedModel(bySteps({ root: [{ toolCalls: [search] }] }))

  const [, text] = /```yaml\n(.*?)```/s.exec(readFileSync(`${repository}/docs/reference/images.md`, 'utf8'))
  expect(text.split('\n').length).toBeLessThan(20)
  const suite = parse(text, { merge: true })
  for (const entry of suite.tasks)
    Object.assign(entry, { git: '../bench', ref: (await git('rev-parse', 'HEAD')).stdout })
  suite.tasks[1].path = 'tasks/{t,other}'
  suite.agents.rlm.base_url = model.url
  project.write({ 'suites/study.yaml': { ...suite, repetitions: 1 } })
  const { exitCode, all } = await project.aec(['run'], { ...env, ANTHROPIC_API_KEY: 'made-up-key' })
  expect(exitCode, all).toBe(0)
  expect(all).toMatch(/licenses has no SKILL.md.*method: it has no front matter/s)
  expect(JSON.stringify(model.requests)).toContain('The method')
  // 0.5 means that the search ran, and found nothing.
  const records = project.records()
  expect(Object.fromEntries(records.map(({ treatment, evaluation }) => [treatment.name, evaluation.reward]))).toEqual({
    without: 0.5,
    with: 1,
  })
})
