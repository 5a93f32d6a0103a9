import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { createProject, type Project, SAME_USER, shellAgent } from '../support/project.ts'
import { countingServer } from '../support/trials.ts'
import { EVERYTHING, gitRepository } from './support.ts'

const byAgent = (project: Project, run?: string) =>
  Object.fromEntries(project.records(run).map((record) => [record.agent.name, record]))
const rewardsOf = (project: Project, run?: string) =>
  Object.fromEntries(
    project.records(run).map(({ agent, evaluation }) => [agent.name, evaluation.reward ?? evaluation.invalid_reason]),
  )

test('hidden tests meet the work whatever lies in their way, after one set-up, and nothing later or hidden can be read', async ({
  skip,
}) => {
  needs(skip, 'bwrap')
  const { requests, port } = await countingServer()
  const project = createProject({
    'outside/kept': '',
    'hidden/a/test/run.sh': '[ "$(cat value)" = "$(cat deps/wanted)" ] # SECRET\n',
  })
  const { commit } = gitRepository(project, 'shop')
  const ref = commit('bug', { value: '41', 'test/run.sh': 'true', 'copy.sh': project.read('hidden/a/test/run.sh') })
  commit('fix', { value: '42', 'notes.md': 'SECRET fix' })
  const download = `node -e 'fetch("http://localhost:${port}").then((reply) => reply.text()).then(console.log)'`
  const suite = {
    tasks: [
      {
        dataset: [{ id: 'a', ref }],
        instruction: 'Fix it.',
        workspace: {
          repo: '../shop',
          ref: '{{ref}}',
          setup: `mkdir deps; ${download} > deps/wanted; env > deps/env`,
          network: [`localhost:${port}`],
        },
        scorers: {
          tests: { command: 'sh test/run.sh; status=$?; touch trace; exit $status', files: '../hidden/{{id}}' },
          apart: { command: '! grep -rs SECRET test/ && [ ! -e trace ]' },
        },
        reward: 'tests',
      },
    ],
    verifier: { secrets: ['TOKEN'] },
    agents: {
      fixes: shellAgent('echo 42 > value; git commit -qam fix'),
      looks: shellAgent(`${EVERYTHING}; grep -r "" ${project.root}/{shop,hidden,cache}`, { mounts: ['..'] }),
      links: shellAgent(`rm -r test; ln -s ${project.path('outside')} test; echo 42 > value`),
      closes: shellAgent('rm test/run.sh; mkdir -p test/run.sh/in; chmod 0 test/run.sh; chmod 500 test .'),
    },
  }
  project.write({ 'suites/s.yaml': suite })
  const env = { AEC_CACHE_DIR: project.path('cache'), TOKEN: 'made-up-token' }
  const runs = await Promise.all(['one', 'two'].map((out) => project.aec(['run', '--out', `.aec/${out}`], env)))
  const rewards = { fixes: 1, looks: 0, links: 1, closes: 0 }
  expect([rewardsOf(project, '.aec/one'), rewardsOf(project, '.aec/two')], runs[0].all).toEqual([rewards, rewards])
  expect(requests).toHaveLength(1)
  const records = byAgent(project, '.aec/one')
  for (const { evaluation } of Object.values(records))
    expect(evaluation).toMatchObject({ output_fault: null, metrics: { apart: 1 } })
  const seen = project.trialFile(records.looks, 'logs/stdout.log', '.aec/one')
  expect(seen).toContain('deps/wanted:42')
  expect(seen).not.toMatch(/SECRET|TOKEN/)
  expect(readdirSync(project.path('outside'))).toEqual(['kept'])

  // The workspace is made anew, and the work is laid over that.
  expect((await project.aec(['clean', '--only', 'cache', '--older-than', '0'], env)).stdout).toContain(
    'Removed 1 workspace',
  )
  const again = await project.aec(['score', '.aec/one', '--out', '.aec/again'], env)
  expect(rewardsOf(project, '.aec/again'), again.all).toEqual(rewards)
  expect(requests).toHaveLength(2)
})

test('a failed set-up, a missing tool and services with no sandbox cost no agent, and a URL and a folder serve too', async () => {
  const project = createProject({ 'start/value': '42' })
  const { git, commit } = gitRepository(project, 'shop')
  const ref = commit('first', { value: '41', other: '1' })
  git('config', '--file', project.path('gitconfig'), `url.${project.root}/.insteadOf`, 'https://git.example.invalid/')
  const entry = (name: string, more: object) => ({
    name,
    dataset: [{ id: 'a' }],
    id: '{{id}}',
    instruction: 'Go.',
    scorers: { ok: { command: 'true' } },
    ...more,
  })
  project.write({
    'suites/s.yaml': {
      isolation: SAME_USER,
      tasks: [
        entry('setup', { workspace: { setup: 'echo no such package >&2; exit 3' } }),
        entry('tool', {
          scorers: { ok: { command: 'true' }, tests: { command: 'no-such-runner' } },
          reward: { ok: 1, tests: 1 },
        }),
        entry('services', { services: { db: { command: 'sleep 100' } } }),
        entry('url', {
          workspace: { repo: 'https://git.example.invalid/shop', ref, files: '../start' },
          scorers: { ok: { command: '[ "$(cat value other; git status --short)" = "421 M value" ]' } },
        }),
      ],
      agents: { a: shellAgent(`echo started >> ${project.path('starts')}`) },
    },
  })
  const { all } = await project.aec(['run'], {
    AEC_CACHE_DIR: project.path('cache'),
    GIT_CONFIG_GLOBAL: project.path('gitconfig'),
  })
  const invalid = (code: string, pattern: RegExp) => ({ code, message: expect.stringMatching(pattern) })
  const outcomes = project
    .records()
    .map(({ task, evaluation }) => [task.id, evaluation.reward ?? evaluation.invalid_reason])
  expect(Object.fromEntries(outcomes), all).toEqual({
    'setup/a': invalid('setup_failed', /exited with 3: no such package\nIts log is .*setup.log/),
    'tool/a': invalid('verifier_unhealthy', /the command no-such-runner/),
    'services/a': invalid('task_refused', /"services" need a network of their own/),
    'url/a': 1,
  })
  expect(project.read('starts')).toBe('started\n')
})

test('bad settings are all reported before anything runs', async () => {
  const project = createProject({
    'own.mjs':
      'export default { preflight: async () => ({ command: [], version: null, programs: [], files: [] }), act() {} }',
  })
  const ref = gitRepository(project, '.').commit('first', { 'src/a': '1', '.gitignore': 'node_modules' })
  const faults: [object, RegExp][] = [
    [{ repo: '..', ref: '--upload-pack=x' }, /must be a commit, a tag or a branch; found "--upload/],
    [{ repo: '..', ref: 'nope' }, /has no commit, tag or branch "nope"/],
    [{ repo: '..' }, /needs "workspace.ref"/],
    [{ repo: '../src', ref }, /git cannot read src: .*not a git repository/],
    [{ repo: '../gone', ref }, /the repository gone does not exist/],
    [{ repo: 'https://me:token@git.example.invalid/x', ref }, /may hold no user or token/],
    [{ setup: 'true', network: ['https://x'] }, /"workspace.network" has "https:\/\/x"/],
    [{ files: '..' }, /holds the whole project/],
  ]
  project.write({
    'suites/s.yaml': {
      isolation: SAME_USER,
      tasks: faults.map(([workspace]) => ({
        dataset: [{ id: 'a' }],
        instruction: 'Go.',
        scorers: { ok: { command: 'true' } },
        workspace,
      })),
      agents: {
        wide: shellAgent('true', {
          root: '..',
          mcp_servers: {
            both: { command: 'node', url: 'http://localhost:1' },
            keyed: { command: 'node', env: { A: `\${KEY}` } },
          },
        }),
        own: { harness: '../own.mjs', mcp_servers: { stock: { command: 'node' } } },
      },
    },
  })
  const { stderr, exitCode } = await project.aec(['run'], { AEC_CACHE_DIR: project.path('cache') })
  expect(exitCode).toBe(2)
  const others = [
    /would show the agent today's files/,
    /either "command" or "url"/,
    /needs KEY/,
    /"own" cannot have "mcp_servers"/,
  ]
  for (const pattern of [...faults.map(([, pattern]) => pattern), ...others]) expect(stderr).toMatch(pattern)
})
