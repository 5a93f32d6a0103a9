// Holds our reading of Harbor's formats against Harbor's own code. It imports that, and starts no job.
import { execFileSync } from 'node:child_process'
import { stringify } from 'smol-toml'
import { expect, test } from 'vitest'
import { readTaskToml } from '../../src/tasks/package/task-toml.ts'
import { SUPPORT, unhonouredKeys } from '../../src/tasks/package/unhonoured.ts'
import { useMixedRun } from '../support/mixed-run.ts'
import { createProject, filesBelow } from '../support/project.ts'

const { AEC_TEST_HARBOR } = process.env
if (!AEC_TEST_HARBOR) throw new Error('Set AEC_TEST_HARBOR to a Python that has the packages harbor and atif.')

function python(script, input) {
  const env = { HOME: createProject().root, HARBOR_TELEMETRY: 'off' }
  const args = ['-W', 'ignore', '-c', `import json, sys\ngiven = json.load(sys.stdin)\n${script}`]
  return JSON.parse(execFileSync(AEC_TEST_HARBOR, args, { input: JSON.stringify(input), env, encoding: 'utf8' }))
}

const FIELDS = `import typing
from pydantic import BaseModel
from harbor.models.task.config import TaskConfig
def models(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel): yield kind
    for inner in typing.get_args(kind): yield from models(inner)
def fields(model, prefix):
    hints = typing.get_type_hints(model)
    for name in model.model_fields:
        yield prefix + name
        for inner in models(hints[name]): yield from fields(inner, prefix + name + '.')
for text in given: TaskConfig.model_validate_toml(text)
print(json.dumps(list(fields(TaskConfig, ''))))`

/** They change no trial in Harbor either. The kinds of GPU only matter with "gpus". */
const DESCRIPTIVE = /^(schema_version|source|metadata|task(\..*)?)$|\.gpu_types$/

const network = { network_mode: 'allowlist', allowed_hosts: ['example.com'] }
const healthcheck = {
  command: 'true',
  interval_sec: 1,
  timeout_sec: 1,
  start_period_sec: 1,
  start_interval_sec: 1,
  retries: 1,
}
const environment = {
  ...{
    ...network,
    healthcheck,
    build_timeout_sec: 1,
    docker_image: 'x',
    workdir: '/a',
    skills_dir: '/s',
    env: { A: 'a' },
  },
  ...{ cpus: 1, memory_mb: 1, storage_mb: 1 },
  mcp_servers: [
    { name: 'a', transport: 'stdio', command: 'a', args: ['a'] },
    { name: 'b', url: 'http://b', headers: { A: 'a' } },
  ],
}
const phase = (host) => ({ ...network, allowed_hosts: [host], timeout_sec: host.length, user: host })
const phases = (host) => ({
  agent: phase(host),
  verifier: {
    ...phase(host),
    env: { A: host },
    environment,
    collect: [{ command: 'a', service: 'a', timeout_sec: 1, user: 1 }],
  },
  artifacts: [{ source: '/a', destination: 'a', exclude: ['a'], service: 'a' }],
})
const rare = { allow_internet: false, os: 'windows', gpus: 1, tpu: { type: 'v4', topology: '2x2' } }
/** Between them they set every field, to something other than its default. */
const SAMPLES = [
  {
    ...{ ...phases('a'), environment, solution: { env: { A: 'a' } }, multi_step_reward_strategy: 'final' },
    steps: [{ ...phases('bb'), name: 'a', min_reward: 1, healthcheck }],
  },
  { environment: rare, verifier: { environment: rare }, steps: [{ name: 'a', verifier: { environment: rare } }] },
  { verifier: { environment_mode: 'separate' }, steps: [{ name: 'a', verifier: { environment_mode: 'shared' } }] },
]

function without(value, [key, ...rest]) {
  if (Array.isArray(value)) return value.map((item) => without(item, [key, ...rest]))
  const { [key]: inner, ...others } = value
  return rest.length > 0 && inner ? { ...others, [key]: without(inner, rest) } : others
}

test("each field of Harbor's task model changes what we run, or refuses the task by name", () => {
  const fields = python(
    FIELDS,
    SAMPLES.map((sample) => stringify(sample)),
  )
  expect(fields).toContain('steps.verifier.environment.healthcheck.retries')
  expect(fields.filter((field) => !(field in SUPPORT))).toEqual([])
  const project = createProject()
  const reading = (sample) => {
    project.write({ 'task.toml': stringify(sample) })
    try {
      const { toml, table } = readTaskToml(project.path('task.toml'))
      return JSON.stringify([toml, unhonouredKeys(table, 'image')])
    } catch (error) {
      return error.message
    }
  }
  for (const sample of SAMPLES) expect(reading(sample)).toMatch(/^\[/)
  const matters = (field) => SAMPLES.some((sample) => reading(sample) !== reading(without(sample, field.split('.'))))
  expect(fields.filter((field) => !DESCRIPTIVE.test(field) && !matters(field))).toEqual([])
})

const run = useMixedRun()

test('our ATIF passes the validation of the atif package', async () => {
  await run().aec(['export', 'atif', 'run', '--out', 'atif'])
  run().write({
    'wrong.json': { schema_version: 'ATIF-v1.8', agent: { name: 'a', version: '1' }, steps: [{ step_id: 2 }] },
  })
  const files = filesBelow(run().path('atif'))
  expect(files).toHaveLength(6)
  const script = `import atif, pathlib
print(json.dumps([[found.to_dict() for found in atif.validate(pathlib.Path(file))] for file in given]))`
  const [wrong, ...ours] = python(script, [run().path('wrong.json'), ...files])
  expect(wrong).not.toEqual([])
  expect(ours.flat()).toEqual([])
})
