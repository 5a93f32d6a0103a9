import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { size } from '../../src/contracts/schema-parts.ts'
import { formatSize, parseSize } from '../../src/input/sizes.ts'
import { violations } from '../../src/input/validate.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, shellAgent } from '../support/project.ts'
import { MODES, needsMode, SANDBOX } from './boxes.ts'

const MIB = 2 ** 20
const VERIFIER = answerTask()['tasks/answer/tests/test.sh']
/** A busy machine may take long to see a hog, so no time limit comes first. */
const RUNS_WORK = {
  'task.toml': '[agent]\ntimeout_sec = 600\n[verifier]\ntimeout_sec = 600\n',
  'tests/test.sh': `[ -f then.sh ] && . ./then.sh\n${VERIFIER}`,
}
const LIMITS = { memory: '100M', processes: 20, disk: '8M' }
const ANSWER = 'echo 42 >output.md'
/** Every hog takes a bounded amount, and answers only if it is not stopped. */
const hog = (script) => shellAgent(`${script}\nsleep 100; ${ANSWER}`)
const holds = (megabytes) => `python3 -c 'import time; kept = b"x" * (${megabytes} << 20); time.sleep(100)'`

async function results(agents, suite, files = answerTask('tasks/answer', RUNS_WORK)) {
  const project = createProject({ ...files, 'suites/s.yaml': { tasks: ['../tasks'], agents, ...suite } })
  const { all } = await project.aec(['run'])
  const records = project.records()
  expect(
    records.map(({ attempt, evaluation }) => [attempt, evaluation.valid]),
    all,
  ).toEqual(records.map(() => [1, true]))
  const byAgent = (pick) => Object.fromEntries(records.map((record) => [record.agent.name, pick(record)]))
  return { records, byAgent, ends: byAgent(({ evaluation, outcome }) => [evaluation.reward, outcome.host_truncation]) }
}

describe.for(MODES)('%s', (isolation) => {
  needsMode(isolation)

  test('a hog is stopped and scored, by the total of its box', async ({ skip }) => {
    needs(skip, 'python3')
    const unnamed = (open, megabytes) =>
      `python3 -c 'import os, tempfile, time; f = ${open}; [f.write(b"x" * 2**20) for _ in range(${megabytes})]; time.sleep(100)'`
    const agents = {
      one: hog(holds(150)),
      many: hog(`for i in 1 2 3 4; do setsid -f ${holds(35)}; done`),
      memfd: hog(unnamed('open(os.memfd_create("m"), "wb")', 150)),
      forks: hog('for i in $(seq 40); do sleep 100 & done'),
      file: hog('head -c 12M /dev/zero >big'),
      home: hog('head -c 5M /dev/zero >~/big; head -c 5M /dev/zero >$TMPDIR/big'),
      closed: hog('mkdir d; exec 3>d/big; chmod 0 d; head -c 12M /dev/zero >&3'),
      empties: hog('seq 3000 | xargs touch'),
      unlinked: hog(unnamed('tempfile.TemporaryFile(dir=".")', 12)),
      quick: shellAgent('head -c 12M /dev/zero >big'),
      acp: { ...hog(holds(150)), harness: 'acp' },
      answered: hog(`${ANSWER}; ${holds(150)}`),
    }
    expect((await results(agents, { isolation, limits: LIMITS })).ends).toEqual({
      ...{ one: [0, 'memory'], many: [0, 'memory'], memfd: [0, 'memory'], answered: [1, 'memory'] },
      ...{ file: [0, 'disk'], home: [0, 'disk'], closed: [0, 'disk'], empties: [0, 'disk'], unlinked: [0, 'disk'] },
      ...{ quick: [0, 'disk'], forks: [0, 'processes'], acp: [0, 'memory'] },
    })
  })

  test('what only looks large is left alone', async ({ skip }) => {
    needs(skip, 'python3')
    const python = (code) =>
      shellAgent(`python3 -c 'import mmap, os, threading, time\n${code}\ntime.sleep(1)' && ${ANSWER}`)
    const agents = {
      forked: python('kept = b"x" * (50 << 20); os.fork(); os.fork()'),
      reserved: python('kept = mmap.mmap(-1, 1 << 30)'),
      threads: python('for _ in range(60): threading.Thread(target=time.sleep, args=[1]).start()'),
      serial: shellAgent(`for i in $(seq 60); do sleep 0.01; done; ${ANSWER}`),
      node: shellAgent(`node -e 'new WebAssembly.Memory({ initial: 1 }); setTimeout(() => {}, 500)' && ${ANSWER}`),
      staged: shellAgent(`echo more >>data; head -c 5M /dev/zero >own; ln own again; sleep 0.5; ${ANSWER}`),
      sparse: shellAgent(`truncate -s 20M ~/holes; ln -s /usr ~/usr; sleep 0.5; ${ANSWER}`),
    }
    const files = answerTask('tasks/answer', { 'environment/data': Buffer.alloc(12 * MIB, 1) })
    const { ends } = await results(agents, { isolation, limits: LIMITS }, files)
    expect(ends).toEqual(Object.fromEntries(Object.keys(agents).map((name) => [name, [1, null]])))
  })

  test("a verifier that runs an agent's hog is stopped too", async ({ skip }) => {
    needs(skip, 'python3')
    const leaves = (script) => shellAgent(`${ANSWER}; cat >then.sh <<'END'\n${script}\nsleep 100\nEND`)
    const agents = { memory: leaves(holds(150)), disk: leaves('head -c 12M /dev/zero >big') }
    const { byAgent } = await results(agents, { isolation, limits: LIMITS })
    expect(byAgent(({ evaluation }) => [evaluation.reward, evaluation.output_fault])).toEqual({
      memory: [0, 'the verifier crossed "limits.memory" (100M)'],
      disk: [0, 'the verifier crossed "limits.disk" (8M)'],
    })
  })
})

describe('in a sandbox', () => {
  needsMode(SANDBOX)

  test('files in memory count against the limit on memory', async ({ skip }) => {
    needs(skip, 'python3', 'unshare')
    const fill = (file) => `head -c 150M /dev/zero >${file}`
    const agents = {
      shm: hog(fill('/dev/shm/big')),
      dev: hog(fill('/dev/big')),
      // Root's sandbox cannot mount anything.
      mounted: hog(
        `unshare -Urm sh -c 'mount -t tmpfs x /tmp && ${fill('/tmp/big')} && sleep 100'; ${fill('/dev/big')}`,
      ),
    }
    const { ends } = await results(agents, { limits: LIMITS })
    expect(ends).toEqual({ shm: [0, 'memory'], dev: [0, 'memory'], mounted: [0, 'memory'] })
  })

  test("a task's own limits hold unless the suite sets others, and the record lists them", async ({ skip }) => {
    needs(skip, 'taskset')
    const toml = (keys) => ({ 'task.toml': `[environment]\n${keys}\n` })
    const files = {
      ...answerTask('tasks/a', toml('memory_mb = 200\nstorage_mb = 4\ncpus = 1')),
      ...answerTask('tasks/b', toml('memory = "0.5G"\nstorage = "16M"')),
    }
    const agents = { a: shellAgent('head -c 6M /dev/zero >~/big') }
    const { records } = await results(agents, { limits: { processes: 7 } }, files)
    expect(records.map(({ environment, outcome }) => [environment.limits, outcome.host_truncation])).toMatchObject([
      [{ memory: 200 * MIB, processes: 7, disk: 4 * MIB, cpus: 1 }, 'disk'],
      [{ memory: 512 * MIB, processes: 7, disk: 16 * MIB, cpus: null }, null],
    ])
    const wider = await results(agents, { limits: { disk: '1G' } }, files)
    expect(wider.records.map(({ outcome }) => outcome.host_truncation)).toEqual([null, null])
  })
})

test('a size needs its unit, in a suite and in task.toml', async () => {
  const suite = { tasks: ['../tasks'], agents: { a: shellAgent('true') } }
  const project = createProject({ ...answerTask(), 'suites/s.yaml': { ...suite, limits: { memory: 512 } } })
  expect((await project.aec(['run'])).all).toMatch(/s\.yaml:\d+.*memory.*a size such as 512M/)
  project.write({ 'suites/s.yaml': suite, 'tasks/answer/task.toml': '[environment]\nstorage = "lots"\n' })
  expect((await project.aec(['run'])).all).toMatch(/task\.toml:2.*storage.*a size such as 512M/)
})

test('every spelling of a size gives its bytes', () => {
  const spelling = fc.constantFrom('', 'B', 'iB', 'b')
  const property = fc.property(fc.integer({ min: 1, max: 1023 }), fc.nat(3), spelling, (count, unit, ending) => {
    const text = `${count}${'KMGT'[unit]}`
    expect(violations(size, text + ending)).toEqual([])
    expect(parseSize(text.toLowerCase() + ending)).toBe(count * 1024 ** (unit + 1))
    expect(formatSize(parseSize(text))).toBe(text)
  })
  fc.assert(property, { seed: 1 })
  for (const bad of ['0G', '512', 'G', '-1M', '1e3M']) expect(violations(size, bad)).toHaveLength(1)
})
