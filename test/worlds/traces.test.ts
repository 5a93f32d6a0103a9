import { existsSync, readFileSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { describe, expect, test } from 'vitest'
import { calculate } from '../../src/worlds/hydraulic-review/engine.ts'
import { profiles } from '../../src/worlds/hydraulic-review/generate.ts'
import { loadProfile } from '../../src/worlds/load-profile.ts'
import { loadWorld } from '../../src/worlds/load-world.ts'
import { replayFile } from '../../src/worlds/replay.ts'

const fixtures = resolve(import.meta.dirname, '../fixtures/worlds')
const shared = resolve(import.meta.dirname, '../../../shared/reference')
const root = existsSync(shared) ? shared : fixtures
const read = (file) => JSON.parse(readFileSync(file, 'utf8'))
const traces = globSync('traces/*/*.json', { cwd: root }).sort()

/** The same shape, with fractions that need only be close. */
function near(value) {
  if (typeof value === 'number' && !Number.isInteger(value)) return expect.closeTo(value, 9)
  if (Array.isArray(value)) return value.map(near)
  if (typeof value !== 'object' || value === null) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, near(item)]))
}

test.each(traces)('%s replays to its recorded steps and evaluation', async (name) => {
  const trace = read(resolve(root, name))
  const replay = await replayFile(resolve(root, name))
  expect(replay.initial).toMatchObject(near(trace.initial))
  for (const [index, step] of trace.steps.entries()) {
    expect(replay.steps[index], `step ${index + 1}: ${step.action ?? step.control}`).toMatchObject(near(step.expect))
  }
  expect(replay.final.terminated).toBe(trace.final.terminated)
  expect(replay.final.evaluation).toEqual(near(trace.final.evaluation))
  if (trace.world === 'hydraulic-review') {
    expect(replay.final.reward).toBeLessThanOrEqual((trace.final.evaluation.reward ?? 0) + 1e-4)
    expect(replay.final.reward === 1).toBe(trace.final.evaluation.passed === true)
  }
})

describe('our reward', () => {
  const rewards = {
    'idle-rs1': 0,
    'valid-but-unfinished-rs1': 0.338,
    'neglect-peak-rs1': 0.471,
    'b-first-window-tie-rs1': 0.901,
    'reference-rs1': 0.935,
    'empty-submissions': 0,
    'wrong-claims-ready': 0.7,
  }
  test.each(traces.filter((name) => basename(name, '.json') in rewards))('%s', async (name) => {
    expect((await replayFile(resolve(root, name))).final.reward).toBeCloseTo(rewards[basename(name, '.json')], 3)
  })
})

test.each(read(resolve(root, 'hydraulic-engine-cases.json')))('hydraulic engine: $about', ({ set, results }) => {
  const payload = structuredClone(profiles.major_idf_revision.baseline)
  for (const [path, value] of Object.entries(set)) {
    const keys = path.split('.')
    keys.slice(0, -1).reduce((parent, key) => parent[key], payload)[keys.at(-1)] = value
  }
  for (const scenario of payload.scenarios) {
    const { hydrology, detention, network, ...rest } = calculate(payload, scenario)
    const { hydrograph: _, ...peaks } = hydrology
    const criteria = { ...detention.criteria, ...network.criteria }
    expect({ ...peaks, ...detention, ...network, ...rest, criteria }).toEqual(results[scenario.scenario_id])
  }
})

test.each(globSync('profiles/*/*.json', { cwd: root }))('%s is the shipped profile of that name', async (name) => {
  const loaded = await loadWorld(name.split('/')[1], root)
  const [shipped, file] = [
    await loadProfile(loaded, basename(name, '.json'), root),
    await loadProfile(loaded, name, root),
  ]
  expect(shipped.profile()).toEqual(file.profile())
})
