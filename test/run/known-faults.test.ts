// Faults that users of other runners have reported, where no test of a single feature covers the whole case.
import { rmSync, truncateSync, writeFileSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { writeManifest, writeRecord } from '../../src/evidence/run-folder.ts'
import { trialFolder } from '../../src/evidence/trial-id.ts'
import { newManifest } from '../../src/run/manifest.ts'
import { uniqueSeconds } from '../environments/boxes.ts'
import { CALL, caller, gatedProject, gateOf, PRICES, suiteOf } from '../gate/fixture.ts'
import { KEY, provider, USAGE } from '../gateway/provider.ts'
import { filled, madeUpSuite } from '../support/made-up-run.ts'
import { answerTask, createProject, type Project, repository, SAME_USER, shellAgent } from '../support/project.ts'

const armOf = (project: Project) => project.json('.aec/runs/latest/summary.json').suites[0].arms[0]

test('broken set-up gives no reward, the gate says that data is missing, and resume runs only those trials', async () => {
  const names = [...'abcdefghij']
  const broken = names.slice(6)
  const project = createProject({ launches: '' })
  const install = (name: string) => project.write({ [`tools/${name}`]: 'grep -qx 42 output.md' })
  for (const name of names) {
    // Like many public verifiers, it writes 0 when the host lacks its tool.
    const verifier = `r=0; bash ${project.path('tools', name)} && r=1; echo $r > /logs/verifier/reward.txt`
    project.write(answerTask(`tasks/${name}`, { 'instruction.md': name, 'tests/test.sh': verifier }))
    install(name)
  }
  const agents = { mine: shellAgent(`tee -a ${project.path('launches')} | grep -q '[abc]' && echo 42 || echo 7`) }
  project.write({ 'suites/s.yaml': suiteOf(42, { agents, answer_file: 'output.md', repetitions: 1 }) })
  const launched = () => {
    const launches = project.read('launches').match(/\w/g).sort()
    project.write({ launches: '' })
    return launches
  }
  await project.aec(['run', '-u'])
  expect(launched()).toEqual(names)

  for (const name of broken) rmSync(project.path('tools', name))
  expect((await project.aec(['run'])).exitCode).toBe(1)
  expect(launched()).toEqual(names.slice(0, 6))
  expect(project.records().map(({ evaluation }) => evaluation.reward)).toEqual([
    1,
    1,
    1,
    0,
    0,
    0,
    null,
    null,
    null,
    null,
  ])
  expect(armOf(project)).toMatchObject({ planned: 10, valid: 6, invalid: 4, mean: 0.5 })
  expect(gateOf(project)).toMatchObject({ verdict: 'inconclusive', reason: 'missing-data', state: 'failed' })
  project.write({
    'suites/s.yaml': suiteOf(42, { agents, answer_file: 'output.md', repetitions: 1 }, { max_invalid: 0.4 }),
  })
  expect((await project.aec(['run', '--resume'])).exitCode).toBe(0)
  expect([armOf(project).invalid, gateOf(project).reason]).toEqual([4, 'noise'])

  for (const name of broken) install(name)
  await project.aec(['run', '--resume'])
  expect(launched()).toEqual(broken)
  expect(armOf(project)).toMatchObject({ valid: 10, mean: 0.3 })
})

test('a child that ignores SIGTERM and keeps writing is gone before the verifier starts, and usage is kept', async () => {
  const upstream = await provider()
  const project = createProject()
  const [beat, pid] = [project.path('beat'), project.path('pid')]
  const child = `trap "" TERM; echo $$ > ${pid}; for n in $(seq 6000); do echo >> ${beat}; sleep 0.01; done`
  const verifier = `before=$(wc -c < ${beat}); sleep 0.3; alive=$(cat /proc/$(cat ${pid})/cmdline | wc -c)
    echo "{\\"beats\\": $before, \\"more\\": $(($(wc -c < ${beat}) - before)), \\"alive\\": $alive}" > /logs/verifier/details.json
    echo 0 > /logs/verifier/reward.txt`
  // The limit is one that does not depend on the machine's speed, and it stops an agent as the clock does.
  const script = `bash -c '${child}' & until [ -s ${beat} ]; do sleep 0.01; done; ${CALL}; ${CALL}; sleep ${uniqueSeconds()}`
  project.write({
    ...answerTask('tasks/answer', { 'tests/test.sh': verifier }),
    'suites/s.yaml': {
      tasks: [{ path: '../tasks', check: false }],
      isolation: SAME_USER,
      answer_file: 'output.md',
      limits: { model_calls: 1 },
      agents: { mine: caller(upstream, script) },
    },
  })
  await project.aec(['run'], { OPENAI_API_KEY: KEY })
  const [record] = project.records()
  expect(record).toMatchObject({
    outcome: { host_truncation: 'model_calls' },
    evaluation: { valid: true, details: { more: 0, alive: 0 } },
    usage: USAGE,
  })
  expect(record.evaluation.details.beats).toBeGreaterThan(0)
})

test('a 40% agent is launched afresh for each of five repetitions, and with no gate the command exits 0', async () => {
  const project = createProject({ ...answerTask(), launches: '' })
  const launches = project.path('launches')
  const script = `ls >&2; touch seen; echo >> ${launches}; [ $(wc -l < ${launches}) -le 2 ] && echo 42 || echo 7`
  const agents = { mine: shellAgent(script) }
  project.write({
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, answer_file: 'output.md', repetitions: 5, agents },
  })
  expect((await project.aec(['run', '--concurrency', '1'])).exitCode).toBe(0)
  expect(project.read('launches')).toHaveLength(5)
  expect(armOf(project)).toMatchObject({ valid: 5, mean: 0.4 })
  const paths = project.records().flatMap(({ artefacts }) => artefacts.map(({ path }) => path))
  expect(paths.filter((path) => /seen|stderr/.test(path))).toEqual(Array(5).fill('output/seen'))
})

test("a run's cap stops launching and is missing data, which a script can tell from a regression or bad config", async () => {
  const upstream = await provider()
  const project = gatedProject({ 'aec.config.json': { prices: PRICES, concurrency: 1 }, launches: '' })
  const run = async (answer: number, more: object, ...flags: string[]) => {
    const mine = caller(upstream, `echo >> ${project.path('launches')}; ${CALL}; echo ${answer}`)
    project.write({
      'suites/s.yaml': suiteOf(answer, { agents: { mine }, answer_file: 'output.md', ...more }),
      launches: '',
    })
    const { exitCode, stdout } = await project.aec(['run', '--json', ...flags], { OPENAI_API_KEY: KEY })
    const { verdict, reason } = exitCode === 2 ? {} : JSON.parse(stdout).suites[0].gate
    return [exitCode, verdict, reason]
  }
  await run(42, {}, '-u')
  expect(await run(42, { budget: { cost_usd: 0.25 } }, '--live')).toEqual([1, 'inconclusive', 'missing-data'])
  expect(project.read('launches')).toHaveLength(3)
  expect(armOf(project)).toMatchObject({ planned: 12, valid: 3, invalid: 9, mean: 1 })
  expect(armOf(project).endings).toContainEqual({ reason: 'invalid: budget', trials: 9 })
  expect(await run(0, {})).toEqual([1, 'regression', null])
  expect(await run(42, { repititions: 1 })).toEqual([2, undefined, undefined])
})

test('the report on 1,000 trials reads none of their trajectories, however large', async () => {
  const { root } = createProject()
  const { suite, trials } = madeUpSuite({ open: filled(100, 10, () => 1) })
  const bytes = 16 * 1024 ** 3
  writeManifest(root, { ...newManifest('made-up', null, {}), suites: [suite] })
  for (const { id, record } of trials) {
    writeRecord(root, { ...record, artefacts: [{ role: 'trajectory', path: 'trajectory.jsonl', sha256: '', bytes }] })
    // Sparse, so they take no room; reading them all would take hours.
    const file = `${trialFolder(root, id)}/trajectory.jsonl`
    writeFileSync(file, '')
    truncateSync(file, bytes)
  }
  const script = `const { writeReports } = await import(process.argv[1])
    const { summary } = await writeReports(process.argv[2])
    console.log(JSON.stringify([summary.suites[0].arms[0].valid, process.resourceUsage().maxRSS]))`
  const args = ['--input-type=module', '-e', script, `${repository}/dist/src/report/index.js`, root]
  const [valid, peakKilobytes] = JSON.parse((await execa(process.execPath, args, { timeout: 100_000 })).stdout)
  expect(valid).toBe(1000)
  expect(peakKilobytes).toBeLessThan(300_000)
})
