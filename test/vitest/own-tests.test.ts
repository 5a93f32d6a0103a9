import { expect, test } from 'vitest'
import { matchSuiteFiles } from '../../src/config/suite-files.ts'
import { MANIFEST_SCHEMA } from '../../src/contracts/manifest.ts'
import { RECORD_SCHEMA } from '../../src/contracts/record.ts'
import { newManifest } from '../../src/run/manifest.ts'
import { createProject } from '../support/project.ts'

const TRIAL = 'trials/s/t/a/open/1'
const starting = JSON.stringify(newManifest('r', null, {}), null, 2)

test("the plugin hides the files of trials, and none of a project's own tests", async () => {
  const own = ['web/trials/x', `web/${TRIAL}/x`, `quotes/${TRIAL}/x`, 'trials/x', 'trials/unit/x']
  const evidence = ['starting', 'cut', 'sorted', 'no-manifest', 'trials/in/a/b/c/1'].map(
    (run) => `${run}/${TRIAL}/output/x`,
  )
  const project = createProject({
    ...Object.fromEntries([...own, ...evidence].map((name) => [`${name}.test.js`, "throw new Error('ran')"])),
    'vitest.config.ts': "import { aec } from 'vitest-aec/plugin'\nexport default { plugins: [aec()] }",
    'web/manifest.json': '{ "name": "an app" }',
    'quotes/manifest.json': JSON.stringify({ reads: { schema: MANIFEST_SCHEMA } }),
    // As RunManifestReporter leaves it.
    'manifest.json': starting,
    'starting/manifest.json': starting,
    'cut/manifest.json': starting.slice(0, 60),
    'sorted/manifest.json': JSON.stringify({ run_id: 'r', schema: MANIFEST_SCHEMA }),
    [`no-manifest/${TRIAL}/record.json`]: JSON.stringify({ schema: RECORD_SCHEMA }),
    'trials/in/a/b/c/1/manifest.json': starting,
  })
  const { exitCode } = await project.vitest(['run', '--reporter=json', '--outputFile=results.json'])
  const ran = project.json('results.json').testResults.map(({ name }) => name)
  expect([exitCode, ran.sort()]).toEqual([1, own.map((name) => project.path(`${name}.test.js`)).sort()])
})

test("another program's manifest.json or task.toml hides no suite", () => {
  const project = createProject({
    'web/manifest.json': '{}',
    'web/trials/s.yaml': '',
    'tool/task.toml': '',
    'tool/s.yaml': '',
    'task/task.toml': '',
    'task/environment/compose.yaml': '',
    'run/manifest.json': starting,
    [`run/${TRIAL}/output/s.yaml`]: '',
  })
  expect(matchSuiteFiles(['**/*.yaml'], project.root)).toEqual(
    ['tool/s.yaml', 'web/trials/s.yaml'].map((file) => project.path(file)),
  )
})
