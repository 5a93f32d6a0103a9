import { expect, test } from 'vitest'
import { writeManifest, writeRecord } from '../../src/evidence/run-folder.ts'
import { readBaseline } from '../../src/gate/baseline-file.ts'
import { termsOf } from '../../src/gate/terms.ts'
import { updateBaseline } from '../../src/gate/update.ts'
import { compareRuns } from '../../src/results/compare.ts'
import { newManifest } from '../../src/run/manifest.ts'
import { gateAgainst, madeUpSuite } from '../support/made-up-run.ts'
import { createProject } from '../support/project.ts'

const digests = (name) => ({ digest: name, verifier_digest: `${name} verifier` })

/** Of two tasks that both have this reward. */
function gateOf(version, reward = 1) {
  const gate = gateAgainst({ open: [[reward], [reward]] })
  if (version > 1) gate.own.baseline.digest_version = version
  for (const task of gate.own.baseline.tasks) Object.assign(task, digests(`${task.id} v${version}`))
  return gate
}

/** Version 2 knows two forms of each task in version 1. */
function runOf(version, gate = null) {
  const run = madeUpSuite({ open: [[1], [1]] }, gate)
  if (version > 1) run.suite.digest_version = version
  for (const [index, task] of run.suite.tasks.entries()) {
    Object.assign(task, digests(`${task.id} v${version}`))
    run.trials[index].record.task.verifier_digest = task.verifier_digest
    if (version > 1)
      task.earlier_digests = ['crlf', 'v1'].map((form) => ({ version: 1, ...digests(`${task.id} ${form}`) }))
  }
  return run
}

function store({ suite, trials }) {
  const { root } = createProject()
  writeManifest(root, { ...newManifest('made-up', null, {}), suites: [suite] })
  for (const { record } of trials) writeRecord(root, record)
  return root
}

const basisOf = ({ suite }) => termsOf(suite, suite.gate).basis
const withRef = (own, ref) => ({ ...own, ref_name: 'main', ref: ref.own })

test.each([
  [1, 1],
  [1, 2],
  [2, 2],
])('a baseline of version %i judges a run of version %i', (baseline, run) => {
  expect(basisOf(runOf(run, gateOf(baseline))).tasks).toHaveLength(2)
})

test("a task's own digests stand for a version that it does not list, and only then", () => {
  const run = runOf(2, gateOf(1))
  Object.assign(run.suite.gate.own.baseline.tasks[0], digests('t0 v2'))
  expect(basisOf(run).message).toContain('changed tasks: t0.')
  run.suite.tasks[0].earlier_digests = undefined
  expect(basisOf(run).tasks).toHaveLength(2)
})

test('a task and its verifier must match in one entry', () => {
  const run = runOf(2, gateOf(1))
  run.suite.gate.own.baseline.tasks[1].verifier_digest = 't1 crlf verifier'
  expect(basisOf(run).message).toContain('tasks with a changed verifier: t1.')
})

test("recording a lower baseline in a new version does not avoid the ref's, even for a moved task", () => {
  const ref = gateOf(1, 0.9)
  ref.own.baseline.tasks[0].id = 'old-name'
  expect(basisOf(runOf(2, withRef(gateOf(2, 0.1), ref))).matches[0].stored).toEqual([[0.9], [0.9]])
})

test.each([
  ['baseline.json has', gateOf(3)],
  ['baseline.json at main has', withRef(gateOf(2), gateOf(3))],
])('a later version is refused: %s', (start, gate) => {
  expect(basisOf(runOf(2, gate))).toEqual({
    reason: 'stale-baseline',
    message: expect.stringContaining(`${start} task digests of version 3, and this run has those of version 2`),
  })
})

test.each([
  [1, undefined],
  [2, 2],
])('a run of version %i records a baseline that fits it', async (version, written) => {
  const run = runOf(version, { ...gateOf(1), update: { refusal: 'not yet' } })
  const root = store(run)
  await updateBaseline(root, root, { shard: null }, run.suite)
  run.suite.gate.own.baseline = readBaseline(`${root}/baseline.json`)
  expect(run.suite.gate.own.baseline.digest_version).toBe(written)
  expect(basisOf(run).tasks).toHaveLength(2)
})

test('runs of different versions are compared in either order, without their changed tasks', () => {
  const changed = runOf(1)
  changed.suite.tasks[1].digest = 'edited'
  const [older, edited, newer] = [runOf(1), changed, runOf(2)].map(store)
  const pairs = [
    [older, newer],
    [newer, older],
    [edited, newer],
    [newer, edited],
  ]
  expect(pairs.map(([from, to]) => compareRuns(from, to).suites[0].effects[0].tasks)).toEqual([2, 2, 1, 1])
})
