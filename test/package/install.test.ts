import { rmSync } from 'node:fs'
import { execa } from 'execa'
import { publint } from 'publint'
import { expect, test } from 'vitest'
import { chooseIsolation } from '../../src/environments/index.ts'
import { createProject, repository, SAME_USER } from '../support/project.ts'
import { bySteps, scriptedModel } from '../support/scripted-model.ts'

const USES_THE_TYPES = `import { defineConfig, defineSuite, type TrialRecord } from 'vitest-aec'
import { aec } from 'vitest-aec/plugin'
import { JUnitReporter } from 'vitest-aec/reporters'
import { test } from 'vitest-aec/test'
export const used = [aec(), new JUnitReporter(), defineConfig({ suites: [{ name: 'a', tasks: [{ world: 'w', seeds: 2 }] }] })]
// @ts-expect-error
defineSuite({ tasks: [], repetitions: 'five' })
test('typed', async ({ harness }) => {
  const record: TrialRecord = await harness.run({ task: 't', agent: { harness: 'noop' } })
  // @ts-expect-error
  record.evaluation.reward.toFixed()
})`

test('the tarball installs outside the checkout, and a new project runs and is gated', {
  timeout: 240_000,
}, async () => {
  const project = createProject({ 'package.json': { private: true }, 'types.mts': USES_THE_TYPES })
  for (const name of ['node_modules', 'vitest.config.ts']) rmSync(project.path(name), { recursive: true })
  const run = execa({ cwd: project.root, reject: false, all: true, env: { NO_COLOR: '1', CI: '', VITEST: undefined } })
  const { stdout: packed } = await execa({
    cwd: repository,
  })`npm pack --ignore-scripts --silent --pack-destination ${project.root}`
  const { version } = (await import('vitest/package.json', { with: { type: 'json' } })).default
  const installed =
    await run`npm install --prefer-offline --ignore-scripts ./${packed.split('\n').at(-1)} vitest@${version} @types/node@${Number.parseInt(process.versions.node, 10)}`
  expect(installed.exitCode, installed.all).toBe(0)
  // pnpm fails an install that holds a script which the user has not approved.
  const scripted = Object.entries(project.json('package-lock.json').packages).filter(
    ([, { hasInstallScript }]) => hasInstallScript,
  )
  expect(scripted.map(([name]) => name).filter((name) => !name.endsWith('fsevents'))).toEqual([])
  expect(
    (await publint({ pkgDir: project.path('node_modules/vitest-aec'), pack: false, level: 'warning' })).messages,
  ).toEqual([])
  const types =
    await run`${repository}/node_modules/.bin/tsc --noEmit --strict --skipLibCheck --module nodenext --types node types.mts`
  expect(types.all).toBe('')

  const code = "await world.invoke('escalate-for-engineering-review')"
  const { url } = await scriptedModel(
    bySteps({ root: [{ toolCalls: [{ name: 'repl', arguments: JSON.stringify({ code }) }] }] }),
  )
  const { mode } = await chooseIsolation(['sandbox', SAME_USER])
  const builtIn =
    await run`npx --no -- aec run-local dam-seepage --harness rlm --model openai-compatible/m --base-url ${url}/v1 --isolation ${mode}`
  expect(project.records()[0].outcome.task_termination, builtIn.all).not.toBeNull()

  await run`npx --no -- aec init`
  const suite = project.read('suites/example.yaml')
  if (mode === SAME_USER)
    project.write({ 'suites/example.yaml': suite.replace('isolation: sandbox', `isolation: ${mode}`) })
  expect(await run`npx --no -- vitest run --project aec`).toMatchObject({
    exitCode: 0,
    all: expect.stringContaining('Gate passed'),
  })
  expect(project.records()).toHaveLength(25)
  project.write({ 'agent/example.mjs': project.read('agent/example.mjs').replace('/ 2000', '/ 1000') })
  expect((await run`npx --no -- aec run`).exitCode).toBe(1)
  expect(project.json('.aec/runs/latest/summary.json').suites[0].gate.verdict).toBe('regression')
})
