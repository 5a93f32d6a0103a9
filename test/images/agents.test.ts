// Agents that are installed on the host, at work in an image. The models are scripted.
import { chmodSync } from 'node:fs'
import { delimiter, dirname } from 'node:path'
import { execaSync } from 'execa'
import { expect, test } from 'vitest'
import which from 'which'
import { KEY } from '../gateway/provider.ts'
import { MUSL } from '../support/images.ts'
import { needs } from '../support/needs.ts'
import { bySteps, scriptedModel } from '../support/scripted-model.ts'
import { imageProject, imageTask, USERS } from './packages.ts'

const SERVE = 'echo 42 > /tmp/index.html; httpd -vv -f -p 80 -h /tmp'
const SERVED = 'for _ in 1 2 3; do sleep 0.1; wget -qO- http://localhost; done | xargs | grep -qx "42 42 42"'
const KEYS = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY }
const withoutBash = (check) => ({
  'environment/Dockerfile': `FROM ${MUSL}\nWORKDIR /app`,
  'tests/test.sh': `#!/bin/sh\nif ${check}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`,
})
const call = (name, input) => ({ toolCalls: [{ id: 'call_1', name, arguments: JSON.stringify(input) }] })

test.for(USERS)(
  'the built-in agent leaves a server running, in an image with no glibc or bash, as %s',
  async (user, { skip }) => {
    const model = await scriptedModel(
      bySteps({ root: [call('repl', { code: `await sh(${JSON.stringify(`${SERVE} &`)})` })] }),
    )
    const agent = { harness: 'rlm', model: 'openai-compatible/scripted', base_url: `${model.url}/v1` }
    const { project, run } = await imageProject(
      skip,
      imageTask('t', { files: withoutBash(SERVED), toml: '[agent]\nuser = "nobody"' }),
      { a: agent },
      { user },
    )
    const { rewards, records } = await run([], KEYS)
    expect(rewards, project.trialFile(records['t/a'], 'trajectory.jsonl')).toEqual({ 't/a': 1 })
    expect(records['t/a'].usage).toMatchObject({ ...model.usage, source: 'gateway' })
  },
)

test('a gate replays an agent in an image, whose tools really run', async ({ skip }) => {
  const model = await scriptedModel(
    bySteps({
      root: [call('repl', { code: "(await sh('cat /app/fact; date; hostname; ls -l /app; echo 42 > out')).stdout" })],
    }),
  )
  const agent = { harness: 'rlm', model: 'openai-compatible/scripted', base_url: `${model.url}/v1` }
  const suite = { repetitions: 5, gate: { baseline: 'baseline.json', margin: 0.9 } }
  const task = imageTask('t', { dockerfile: 'RUN echo a-fact > /app/fact' })
  const { project, run } = await imageProject(skip, task, { a: agent }, { suite })
  await run(['--update-baseline'], KEYS)
  const paid = model.requests.length
  expect(JSON.stringify(model.requests)).toContain('a-fact')

  expect((await run()).rewards).toEqual({ 't/a': 1 })
  const { gate } = project.json('.aec/runs/latest/summary.json').suites[0]
  expect(gate, gate.message).toMatchObject({ verdict: 'pass', replay: { replayed_trials: 5 } })
  expect(model.requests).toHaveLength(paid)
})

test("Claude Code follows a treatment's skill in an image with no glibc", { timeout: 300_000 }, async ({ skip }) => {
  const found = which.sync('claude-agent-acp', { path: process.env.AEC_TEST_AGENTS || delimiter, nothrow: true })
  skip(!found, 'needs claude-agent-acp in a folder of AEC_TEST_AGENTS')
  const steps = [call('Skill', { skill: 'method' }), call('Bash', { command: 'echo 42 > out' })]
  const model = await scriptedModel(({ messages, tools }) => {
    const step = tools?.length && steps[messages.filter(({ role }) => role === 'tool').length]
    return step ? { toolCalls: [{ ...step.toolCalls[0], id: `call_${messages.length}` }] } : { content: 'Done.' }
  })
  const files = {
    ...imageTask('t'),
    'skills/method/SKILL.md': '---\nname: method\ndescription: d\n---\nSKILL-SAYS-42\n',
  }
  const agent = { harness: 'claude', model: 'anthropic/claude-opus-5', base_url: model.url }
  const suite = { treatments: { guided: { skills: ['../skills/method'] } } }
  const { project, run } = await imageProject(skip, files, { a: agent }, { suite })
  const { rewards, records } = await run([], { ...KEYS, PATH: dirname(found) + delimiter + process.env.PATH })
  expect(rewards, project.trialFile(records['t/a'], 'trajectory.jsonl')).toEqual({ 't/a': 1 })
  expect(JSON.stringify(model.requests)).toContain('SKILL-SAYS-42')
})

test("an agent's own Node and virtual environment start their children in an image with no bash", async ({ skip }) => {
  needs(skip, 'python3')
  const python = `import ssl, sqlite3, subprocess, sys, half
subprocess.run([sys.executable, '-c', 'import half; print(half.VALUE * 2)'], stdout=open('out', 'w'), check=True)`
  const node = `#!/usr/bin/env node
import { execFileSync } from 'node:child_process'
import { pathToFileURL } from 'node:url'
import { value } from './value.mjs'
if (import.meta.url === pathToFileURL(process.argv[1]).href)
  execFileSync(process.execPath, ['-e', \`require('fs').writeFileSync('out', '\${value}')\`])`
  const files = {
    ...imageTask('t', { files: withoutBash('grep -q 42 out') }),
    ...{ 'py/main.py': python, 'js/main.mjs': node, 'js/value.mjs': 'export const value = 42' },
  }
  const agents = {
    venv: { harness: 'command', command: ['../venv/bin/python', '../py/main.py'] },
    plain: { harness: 'command', command: ['python3', '-c', 'import ssl; open("out", "w").write("42")'] },
    node: { harness: 'command', command: ['../js/main.mjs'] },
  }
  const { project, run } = await imageProject(skip, files, agents)
  execaSync('python3', ['-m', 'venv', '--without-pip', project.path('venv')])
  const site = execaSync(project.path('venv/bin/python'), [
    '-c',
    'import site; print(site.getsitepackages()[0])',
  ]).stdout
  project.write({ [`${site.slice(project.root.length)}/half.py`]: 'VALUE = 21\n' })
  expect((await run()).rewards).toEqual({ 't/venv': 1, 't/plain': 1, 't/node': 1 })
})

test("an agent that the task's user may not read gets no score", async ({ skip }) => {
  const files = { ...imageTask('t', { toml: '[agent]\nuser = "nobody"' }), 'agent/main.sh': 'echo 42 > /app/out' }
  const { project, run } = await imageProject(skip, files, {
    a: { harness: 'command', command: ['bash', '../agent/main.sh'] },
  })
  chmodSync(project.path('agent/main.sh'), 0o600)
  expect((await run()).rewards['t/a']).toContain(`may not read ${project.path('agent/main.sh')}`)
})
