import { hash } from 'node:crypto'
import { once } from 'node:events'
import { cpSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync } from 'node:fs'
import { gunzipSync, gzipSync } from 'node:zlib'
import { parse } from 'csv-parse/sync'
import { execa } from 'execa'
import { Header } from 'tar'
import { expect, test } from 'vitest'
import { trialPath } from '../../src/evidence/trial-id.ts'
import { chosenRun } from '../../src/run/chosen-run.ts'
import { atif } from '../support/atif-rules.ts'
import { view } from '../support/browser.ts'
import { HOSTILE, TASK, useMixedRun } from '../support/mixed-run.ts'
import { filesBelow } from '../support/project.ts'

const project = useMixedRun()
const HOSTILE_FOLDER = trialPath(`s/${TASK}/hostile/open/1`)

async function exported(format: string, out: string) {
  const { stdout, stderr, exitCode } = await project().aec(['export', format, 'run', '--out', out, '--json'])
  expect(exitCode, stderr).toBe(0)
  expect(JSON.parse(stdout)).toEqual({ format, out: project().path(out), trials: 6 })
}

test('CSV has a row for each trial, with no formula, and nothing for unknown', async () => {
  await exported('csv', 'new/trials.csv')
  const rows = parse(project().read('new/trials.csv'), { bom: true, columns: true })
  expect(rows.map(({ trial_id }) => trial_id)).toEqual(
    project()
      .records('run')
      .map(({ trial_id }) => trial_id),
  )
  expect(rows.slice(0, 3)).toMatchObject([
    { task: TASK, agent: 'prime', reward: '0', valid: 'true', model_calls: '16', sessions: '5' },
    { agent: 'hostile', reward: '0.5', cost_usd: '' },
    { agent: 'down', reward: '', valid: 'false', provider_error: `'${HOSTILE}` },
  ])
})

test('ATIF keeps its rules, embeds each child under its call, and adds up to the record', async () => {
  await exported('atif', 'atif')
  const documents = filesBelow(project().path('atif')).map((file) => atif.parse(JSON.parse(readFileSync(file, 'utf8'))))
  expect(documents).toHaveLength(6)
  const prime = documents.find(({ agent }) => agent.name === 'prime')
  const named = (parent, name) => parent.subagent_trajectories.find(({ extra }) => extra.aec.name === name)
  const beam = named(prime, 'beam')
  const [call] = prime.steps[1].tool_calls
  expect(call.arguments.code).toContain("name='beam'")
  expect(prime.steps[1].observation.results[0]).toMatchObject({
    source_call_id: call.tool_call_id,
    subagent_trajectory_ref: [{ trajectory_id: beam.trajectory_id }],
  })
  expect(beam.steps.at(-1)).toMatchObject({ source: 'agent', message: 'Beam ok.', llm_call_count: 1 })
  expect(named(named(prime, 'column'), 'bolts')).toBeDefined()
  const prompted = ({ steps, subagent_trajectories = [] }) =>
    [...steps.map(({ metrics }) => metrics?.prompt_tokens ?? 0), ...subagent_trajectories.map(prompted)].reduce(
      (a, b) => a + b,
    )
  const [{ usage }] = project().records('run')
  expect(prompted(prime)).toBe(usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens)
  expect(prime.final_metrics.total_prompt_tokens).toBe(prompted(prime))
})

test('a package is reproducible, and stands for its folder in gate, compare, merge and view', async () => {
  const { aec, path, read, write } = project()
  write({ 'run/notes.txt': 'not part of the run', 'tmp/keep': '-' })
  await Promise.all([exported('package', 'run.tgz'), exported('package', 'again.tgz')])
  expect(readFileSync(path('run.tgz')).equals(readFileSync(path('again.tgz')))).toBe(true)
  expect(gunzipSync(readFileSync(path('run.tgz'))).includes('notes.txt')).toBe(false)
  const commands = [
    ['gate', 'run'],
    ['gate', 'run.tgz'],
    ['compare', 'run', 'run.tgz'],
    ['merge', 'run.tgz', '--out', 'merged', '--json'],
  ]
  const [folder, archive, compared, merged] = await Promise.all(
    commands.map((args) => aec(args, { TMPDIR: path('tmp') })),
  )
  expect(archive.stdout).toBe(`${folder.stdout}.tgz`)
  expect([compared.exitCode, merged.exitCode], compared.all + merged.all).toEqual([0, 0])
  expect(compared.stdout).toContain(`after:  ${path('run.tgz')}`)
  expect(JSON.parse(merged.stdout)).toMatchObject({ folder: path('merged'), status: 'completed', missing: [] })
  expect(readdirSync(path('tmp'))).toEqual(['keep'])
  expect(read('merged/summary.json')).toBe(read('run/summary.json'))
  expect(readlinkSync(path('merged', HOSTILE_FOLDER, 'output/link'))).toBe('page.html')
  const url = await view(project(), 'run.tgz')
  const { run } = await (await fetch(`${url.origin}/api/run${url.search}`)).json()
  expect(run.run_id).toBe(project().json('run/manifest.json').run_id)
})

test('an unpacked package is removed even if its reader is killed', async () => {
  const { aec, path, write } = project()
  write({ 'killed/keep': '-' })
  await exported('package', 'killed.tgz')
  const viewer = aec(['view', 'killed.tgz'], { TMPDIR: path('killed') })
  await once(viewer.stdout, 'data')
  expect(readdirSync(path('killed'))).toHaveLength(2)
  viewer.kill('SIGKILL')
  await expect.poll(() => readdirSync(path('killed')), { timeout: 30_000 }).toEqual(['keep'])
})

test('long names, links, empty folders and modes survive a package, for us and for tar', async () => {
  const { aec, path, write, root } = project()
  const output = `odd/${HOSTILE_FOLDER}/output`
  const long = `${'é'.repeat(100)}/${'n'.repeat(200)}`
  cpSync(path('run'), path('odd'), { recursive: true, verbatimSymlinks: true })
  write({ [`${output}/${long}`]: 'x'.repeat(512), [`${output}/start`]: '#!/bin/sh', 'by-tar/keep': '-' })
  symlinkSync(long, path(output, 'far'))
  await aec(['export', 'package', 'odd', '--out', 'odd.tgz'])
  await aec(['merge', 'odd.tgz', '--out', 'by-merge'])
  await execa('tar', ['-xzf', 'odd.tgz', '-C', 'by-tar'], { cwd: root })
  for (const run of ['by-tar/run', 'by-merge']) {
    const at = (name: string) => path(run, HOSTILE_FOLDER, 'output', name)
    expect([readlinkSync(at('far')), readFileSync(at('far')).length, readdirSync(at('empty'))]).toEqual([long, 512, []])
    expect(['start', long].map((name) => statSync(at(name)).mode & 0o100)).toEqual([0o100, 0])
  }
})

test('a damaged package is refused by name, and changed evidence is not packaged', async () => {
  const { aec, path, write } = project()
  await exported('package', 'whole.tgz')
  const whole = readFileSync(path('whole.tgz'))
  const changed = gunzipSync(whole)
  changed.write('7', changed.lastIndexOf('"reward":0.5') + 11)
  write({ 'changed.tgz': gzipSync(changed), 'cut.tgz': whole.subarray(0, whole.length / 2), 'text.tgz': 'hello' })
  expect(await aec(['gate', 'changed.tgz'])).toMatchObject({
    exitCode: 2,
    stderr: `changed.tgz: is damaged, or is no run package: "${HOSTILE_FOLDER}/record.json" differs from its digest`,
  })
  for (const name of ['cut.tgz', 'text.tgz']) await expect(chosenRun(path(name))).rejects.toThrow(`${name}: is damaged`)

  expect((await aec(['export', 'csv', 'whole.tgz', '--out', 'whole.tgz'])).stderr).toContain('is being exported')

  cpSync(path('run'), path('edited'), { recursive: true, verbatimSymlinks: true })
  write({ [`edited/${HOSTILE_FOLDER}/output/output.md`]: '42\n' })
  expect((await aec(['export', 'package', 'edited', '--out', 'x.tgz'])).stderr).toContain(
    'output.md: is missing, or differs',
  )
  expect((await aec(['export', 'csv', 'edited', '--out', 'edited/manifest.json'])).stderr).toContain(
    "the run's own files",
  )
})

test('an export does not replace a link, or mix with an earlier one', async () => {
  symlinkSync('package.json', project().path('link.csv'))
  const refusals = await Promise.all([
    project().aec(['export', 'csv', 'run', '--out', 'link.csv']),
    project().aec(['export', 'atif', 'run', '--out', 'suites']),
  ])
  expect(refusals).toMatchObject([
    { exitCode: 2, stderr: expect.stringContaining('link.csv: is not a plain file') },
    { exitCode: 2, stderr: expect.stringContaining('suites: exists already') },
  ])
})

const file = (path: string, bytes = 1) => ({ path, kind: 'file', bytes, sha256: hash('sha256', 'x') })
const link = (path: string) => ({ path, kind: 'link', target: '..' })
const OUTPUT = 'trials/s/t/a/open/1/output'

test.for([
  ['could lead out of the run', [file('../escaped')]],
  ['could lead out of the run', [file('/escaped')]],
  ["nor in an agent's output", [link('manifest.json')]],
  ['lies below a link', [link(`${OUTPUT}/a`), file(`${OUTPUT}/a/escaped`)]],
  ['is listed twice', [file('a'), file('a')]],
  ['more than 64 GiB', [file('a', 2 ** 40)]],
  ['"run/b" is not listed', [file('a')], [file('a'), file('b')]],
  ['or comes twice', [file('a')], [file('a'), file('a')]],
  ['"b" is missing', [file('a'), file('b')], [file('a')]],
  ['"a" differs', [file('a')], [link('a')]],
  ['"a" differs', [file('a', 0)]],
])('an archive is refused: %s', async ([reason, entries, held = entries]) => {
  const member = (path: string, body: string, more = {}) => {
    const block = Buffer.alloc(512 + Math.ceil(body.length / 512) * 512)
    new Header({ path, size: body.length, type: 'File', mode: 0o644, ...more }).encode(block)
    block.write(body, 512)
    return block
  }
  const members = held.map(({ path, target }) =>
    target ? member(`run/${path}`, '', { type: 'SymbolicLink', linkpath: target }) : member(`run/${path}`, 'x'),
  )
  const index = member('digests.json', JSON.stringify({ schema: 'aec.run-package/1', entries }))
  project().write({ 'made.tgz': gzipSync(Buffer.concat([index, ...members, Buffer.alloc(1024)])) })
  await expect(chosenRun(project().path('made.tgz'))).rejects.toThrow(reason)
})

test.for([
  ['manifest.json', { schema: 'aec.run-manifest/1' }, 'run_id'],
  [`${HOSTILE_FOLDER}/record.json`, { schema: 'aec.trial-record/1' }, 'trial_id'],
])('a run whose %s lacks its fields is refused by name', async ([name, stored, key]) => {
  const { aec, path, write } = project()
  cpSync(path('run'), path(key), { recursive: true, verbatimSymlinks: true })
  write({ [`${key}/${name}`]: stored })
  expect(await aec(['gate', key])).toMatchObject({
    exitCode: 2,
    stderr: `${key}/${name}: is damaged: the top level needs the key "${key}"`,
  })
})
