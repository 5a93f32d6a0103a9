import { expect, test } from 'vitest'
import { withoutCanary } from '../../src/tasks/package/canary.ts'
import { withInternet } from '../../src/tasks/package/internet.ts'
import { readTaskToml } from '../../src/tasks/package/task-toml.ts'
import { unhonouredKeys } from '../../src/tasks/package/unhonoured.ts'
import { createProject } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const read = (text) => readTaskToml(createProject({ 'task.toml': text }).path('task.toml'))

const STEPS = `artifacts = ["/a"]
[agent]
timeout_sec = 5
user = 1000
[verifier]
timeout_sec = 7
env = { A = "task", B = "task" }
collect = [{ command = "dump" }]
[environment]
docker_image = "ready"
network_mode = "allowlist"
allowed_hosts = ["Example.com.", "*.example.org", "192.0.2.0/24"]
[[steps]]
name = "one"
min_reward = 0.5
artifacts = [{ source = "/b", service = "db" }]
agent = { network_mode = "no-network" }
verifier = { environment_mode = "separate", env = { B = "step" } }
[[steps]]
name = "two"
agent = { timeout_sec = 9, user = "me" }
healthcheck = { command = "up" }
[steps.verifier.environment]
docker_image = "own"
`

test("an empty task.toml has Harbor's defaults, and its earlier keys are read", () => {
  expect(read('').toml).toMatchObject({
    agent: { seconds: null, user: null, network: ['*'] },
    verifier: { seconds: 600, network: ['*'], separate: null },
    environment: { buildSeconds: 600, network: ['*'] },
    steps: [],
  })
  const earlier = read('version = "1.0"\n[environment]\nallow_internet = false\nmemory = "2G"').toml
  expect([earlier.verifier.network, earlier.environment.resources]).toEqual([[], { memory: 2 ** 31 }])
})

test('a step inherits as it does in Harbor', () => {
  const listed = ['example.com', '*.example.org', '192.0.2.0/24']
  expect(read(STEPS).toml.steps).toMatchObject([
    {
      minReward: { reward: 0.5 },
      agent: { seconds: 5, user: '1000', network: [] },
      verifier: {
        seconds: 600,
        env: { A: 'task', B: 'step' },
        network: listed,
        separate: { image: null },
        collect: [{ command: 'dump', service: 'main', seconds: 60 }],
      },
      artifacts: [
        { source: '/a', service: 'main' },
        { source: '/b', service: 'db' },
      ],
    },
    {
      agent: { seconds: 9, user: 'me', network: listed },
      verifier: { network: ['*'], separate: { image: 'own' } },
      healthCheck: { command: ['bash', '-c', 'up'], interval: 5, timeout: 30, retries: 3 },
    },
  ])
})

test('"internet" gives a task its own policy or nothing, and an image that expects it needs the choice', () => {
  const { toml } = read(STEPS)
  expect(withInternet(toml, true, 'image')).toEqual(toml)
  expect(JSON.stringify(withInternet(toml, false, 'image'))).not.toMatch(/"network":\["/)
  expect(withInternet(toml, undefined, 'host')).toEqual(withInternet(toml, false, 'host'))
  expect(() => withInternet(toml, undefined, 'image')).toThrow(/"internet: true".*"internet: false"/)
  expect(withInternet(read('[environment]\nallow_internet = false').toml, undefined, 'image').agent.network).toEqual([])
})

test('a key is refused where it cannot be honoured, in a step too', () => {
  const { table } = read(`${STEPS}gpus = 2`)
  const keys = (kind) => unhonouredKeys(table, kind).match(/(?<=")[\w.]+(?=" \()/g)
  expect(keys('image')).toEqual(['steps.verifier.environment.gpus'])
  expect(keys('host')).toEqual([
    'agent.user',
    'verifier.collect',
    'steps.agent.user',
    'steps.verifier.environment_mode',
    'steps.verifier.environment',
    'steps.artifacts.service',
  ])
  expect(unhonouredKeys(read('[agent]\nuser = 0\n[environment]\nos = "Linux"\ngpus = 0').table, 'host')).toBe(null)
})

test.for([
  ['[agent]\nallowed_hosts = ["a.com"]', /:2:1: "agent.allowed_hosts" needs network_mode/],
  ['[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.com:80"]', /:3:1: .*found "a.com:80"/],
  ['[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["*"]', /found "\*"/],
  ['[verifier]\nnetwork_mode = "none"', /:2:1: "verifier.network_mode" cannot be "none"/],
  ['[verifier]\nenvironment_mode = "shared"\nenvironment = {}', /cannot be "shared"/],
  ['[[steps]]\nname = "a"\n[[steps]]\nname = "A"', /:4:1: "steps.1.name" repeats/],
  ['[[steps]]\nname = "../a"', /"steps.0.name" must be a folder's name/],
  ['artifacts = ["/a/../b"]', /"artifacts.0" must be a path without/],
  ['artifacts = [{ source = "a", destination = "/b" }]', /"artifacts.0.destination" must be a relative/],
  ['artifacts = [{ source = "a", service = "db" }]', /must be an absolute path/],
  ['[[environment.mcp_servers]]\nname = "a"', /:1:1: .*needs the key "url"/],
  ['[environment]\nmemory = "1G"\nmemory_mb = 5', /disagrees/],
])('%j is an error at its place', ([text, message]) => {
  expect(() => read(text)).toThrow(message)
})

test('canary lines at the top never reach the agent', async () => {
  const task = { 'instruction.md': '\ufeff<!-- a CANARY 1 -->\r\n# canary\r\n\r\n  Do it.\r\n# canary\r\n' }
  const { project, records } = await runScripts({ a: 'cat >&2' }, { task })
  expect(project.trialFile(records.a, 'logs/stderr.log')).toBe('  Do it.\n# canary\n')
  expect(withoutCanary('Feed the canary.\n')).toBe('Feed the canary.\n')
})
