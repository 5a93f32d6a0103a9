import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { WorldTask } from '../../src/tasks/world/index.ts'
import dam from '../../src/worlds/dam-seepage/world.ts'
import { loadWorldEntry } from '../../src/worlds/index.ts'
import { createProject, repository, SAME_USER } from '../support/project.ts'

async function loadWorldTasks(entry, folder) {
  const { loaded, starts } = await loadWorldEntry(entry, folder)
  return starts.map((start) => new WorldTask(loaded, start))
}

const page = readFileSync(join(repository, 'docs/reference/worlds.md'), 'utf8')
const examples = Object.fromEntries(
  [...page.matchAll(/```[jt]s\n\/\/ (\S+)\n(.*?)```/gs)].map(([, name, code]) => [name, code]),
)
const documented = () => createProject({ ...examples, 'aec.config.json': { defaults: { isolation: SAME_USER } } })
const rising = dam.profiles['synthetic-rising-seepage']

describe('the examples in the docs', () => {
  test('the world is under 60 lines, is well typed and is sound', async () => {
    expect(examples['tank.ts'].split('\n').length).toBeLessThan(60)
    const project = documented()
    const tsc = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'tank.ts']
    await execa(join(repository, 'node_modules/.bin/tsc'), tsc, { cwd: project.root })
    const { exitCode, all } = await project.aec(['check', './tank.ts', '--seeds', '6'])
    expect([exitCode, all]).toEqual([0, expect.stringContaining('6 of 6 sound')])
  })

  test('the fixture and the library play it', async () => {
    const project = documented()
    const { all } = await project.vitest(['run', '--project', 'aec'])
    expect(all).toMatch(/Tests +1 passed/)
    expect((await execa(process.execPath, ['one-trial.mjs'], { cwd: project.root })).stdout).toBe('tank/seed-7 1')
  })

  test('it can be played by hand, and the saved steps replayed', async () => {
    const project = documented()
    const input = 'pour {\npour {"litres": 1}\nsael\n\n1 {"litres": 42}\nseal\n'
    const args = [join(repository, 'dist/src/cli/main.js'), 'world', 'play', './tank.ts', '--save', 'steps.json']
    const { stdout } = await execa(process.execPath, args, { cwd: project.root, input })
    expect(stdout).toMatch(/not JSON.*actor-action-arguments.*Did you mean "seal".*level: 50.*Reward: 1$/s)
    const { final } = JSON.parse((await project.aec(['world', 'replay', 'steps.json'])).stdout)
    expect(final).toEqual({ terminated: true, reward: 1, evaluation: { level: 50 } })
  })
})

describe('digests', () => {
  const files = {
    'world.ts': `import { a } from './a.js'\nimport c from './c.json'\nimport d from './d.cjs'\nimport { e } from 'e'
      export default { name: 'w', instruction: 'Go.', init: () => 0, observe: () => ({}), terminated: () => null,
        actions: { go: { description: 'Go.', step: (state) => ({ state }) } }, evaluate: () => ({ reward: 0 }),
        limits: { actions: a + c[0] + d + e } }`,
    'a.js': "import { b } from './b.mjs'\nexport const a = b",
    'b.mjs': 'export const b = 1',
    'c.json': '[1]',
    'd.cjs': 'module.exports = 1',
    'node_modules/e/package.json': { name: 'e', version: '1.0.0', main: 'index.js' },
    'node_modules/e/index.js': 'exports.e = 1',
  }

  test("follow all that a user's world imports, and not where it lies or how its lines end", async () => {
    const [project, copy] = [createProject(files), createProject(files)]
    const load = async ({ root } = project) => (await loadWorldTasks({ world: './world.ts' }, root))[0]
    const first = await load()
    copy.write({ 'world.ts': `\uFEFF${files['world.ts'].replaceAll('\n', '\r\n')}` })
    expect((await load(copy)).digest).toBe(first.digest)
    expect(first.files.toSorted()).toEqual(
      ['a.js', 'b.mjs', 'c.json', 'd.cjs', 'world.ts'].map((name) => project.path(name)),
    )

    const tasks = [first]
    for (const change of [
      { 'b.mjs': 'export const b = 2' },
      { 'c.json': '[2]' },
      { 'd.cjs': 'module.exports = 2' },
      { 'node_modules/e/package.json': { name: 'e', version: '1.0.1', main: 'index.js' } },
    ]) {
      project.write(change)
      tasks.push(await load())
    }
    expect(new Set(tasks.map(({ digest }) => digest)).size).toBe(5)
    expect(tasks.map(({ limits }) => limits.actions)).toEqual([4, 5, 6, 7, 7])
  })

  test('follow the values of a profile, and tell 100,000 seeds apart', async () => {
    const { root } = createProject({
      'même.json': `\uFEFF${JSON.stringify(rising, null, 2).replaceAll('\n', '\r\n')}`,
      'other.json': { ...rising, instrument_condition: 'unreliable' },
    })
    const load = (more) => loadWorldTasks({ world: 'dam-seepage', ...more }, root)
    const [[named], [same], [other]] = await Promise.all(
      [{}, { profile: './même.json' }, { profile: 'other.json' }].map(load),
    )
    expect([named.id, same.id]).toEqual(['dam-seepage/synthetic-rising-seepage', 'dam-seepage/même'])
    expect([same.digest === named.digest, other.digest === named.digest]).toEqual([true, false])
    expect(new Set((await load({ seeds: 100_000 })).map(({ digest }) => digest)).size).toBe(100_000)
  })
})

test('every world has a limit on actions, so that an endless loop cannot fill the memory', async () => {
  const limitOf = async (world) => (await loadWorldTasks({ world }, repository))[0].limits.actions
  expect([await limitOf('dam-seepage'), await limitOf('pump-station')]).toEqual([10_000, 60])
})

test('a journey that never ends stops at its limit of sessions, and a failed turn earns no other', async () => {
  const days =
    "controls: { next: { description: 'd', step: (state) => ({ state }) } }, dueControl: () => ({ control: 'next' }),"
  const project = createProject({
    'w.ts': examples['tank.ts'].replace('terminated:', `${days} terminated:`),
    'failing.ts': `export default {
      preflight: async () => ({ command: [], version: null, programs: [], files: [] }),
      act: async () => ({ finalText: null, completion: null, providerError: null, exitCode: 0, sessions: [] }),
    }`,
    'suites/s.yaml': {
      tasks: [{ world: '../w.ts' }],
      isolation: SAME_USER,
      agents: { failing: { harness: '../failing.ts' }, idle: { harness: 'noop' } },
    },
  })
  const { exitCode, stdout } = await project.aec(['run'])
  expect(project.records().map(({ outcome }) => outcome.host_truncation)).toEqual([null, 'sessions'])
  expect([exitCode, stdout]).toEqual([
    1,
    expect.stringMatching(/every trial of failing\/open crashed.*ended: 1 crashed/s),
  ])
})

describe('mistakes', () => {
  const tank = (from, to) => ({ 'w.ts': examples['tank.ts'].replace(from, to) })
  const profile = (change) => ({ 'p.json': JSON.stringify({ ...rising, ...change }, null, 1) })
  const own = { world: './w.ts' }
  const withFile = { world: 'dam-seepage', profile: './p.json' }
  test.each([
    [{ world: 'dam-sepage' }, {}, 'Did you mean "dam-seepage"?'],
    [{ world: 'pump-station', profile: 'pump-station-rs3' }, {}, 'has no profile "pump-station-rs3". Did you mean'],
    [{ world: 'dam-seepage', profile: 'extra-steady', seeds: 2 }, {}, 'not both'],
    [withFile, {}, 'p.json: no such file'],
    [withFile, { 'p.json': '{\n"a": 1,\n}' }, 'p.json:3:1: is not JSON'],
    [withFile, profile({ instrument_condition: 'unreliabel' }), /p\.json:13:26: .* Did you mean "unreliable"/],
    [
      withFile,
      profile({ required_consecutive_alert_readings: 9 }),
      /p\.json:7:41: .* at most the number of readings, 4/,
    ],
    [withFile, { 'p.json': `${'['.repeat(50_000)}${']'.repeat(50_000)}` }, 'nested too deeply'],
    [own, {}, 'w.ts: no such file'],
    [own, { 'w.ts': 'export const world = {}' }, 'export default defineWorld'],
    [own, tank('terminated:', 'terminted:'), 'unknown key "terminted". Did you mean "terminated"?'],
    [own, tank('terminated:', 'terminated: async'), '"terminated" must return its result, and not a promise'],
    [own, tank('terminated:', 'terminated: () => true, policy:'), 'must return the reason as text'],
    [own, tank('terminated:', "chart: () => ({ title: 't' }), terminated:"), 'in what "chart" returned'],
    [own, tank("type: 'integer'", "type: 'int'"), 'the schema of "pour" is not JSON Schema'],
    [own, tank('minimum', 'minimun'), 'unknown keyword: "minimun"'],
    [own, tank(/evaluate: .*/, 'evaluate: () => 1,'), '"evaluate" must return { reward }'],
    [own, tank('({ level, target, pours }),', 'level.a.b,'), /w\.ts: with the profile easy: tank: "observe" threw/],
    [{ ...own, seeds: 2 }, tank('random.integer(1, 9)', 'Math.random()'), 'two profiles for one seed'],
    [{ ...own, seeds: 2 }, tank(/ {2}generate:.*\n/, ''), 'takes no seeds'],
  ])('the entry %j is a config error that names its cause (%#)', async (entry, files, message) => {
    const loading = loadWorldTasks(entry, createProject(files).root)
    await expect(loading).rejects.toThrow(message)
    await expect(loading).rejects.toMatchObject({ code: 'AEC_CONFIG' })
  })

  test('a slip in a step is named by the check', async () => {
    const project = createProject(tank('({ state: { ...state, sealed: true } })', '({ ...state, sealed: true })'))
    const { exitCode, all } = await project.aec(['check', './w.ts', '--isolation', SAME_USER])
    expect([exitCode, all]).toEqual([1, expect.stringContaining('"seal" must return { state }')])
  })

  test('a malformed list of steps exits 2, and names its line', async () => {
    const project = createProject({ 'steps.json': '{ "world": "dam-seepage", "steps": [\n{ "actoin": "x" }] }' })
    const { exitCode, stderr } = await project.aec(['world', 'replay', 'steps.json'])
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/^steps\.json:2:1: .*either "action" or "control"/)])
  })
})
