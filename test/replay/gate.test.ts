// Gates that replay, on a data set with the model harness. The model is scripted.
import { readFileSync, rmSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { brotliDecompressSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { readIndex } from '../../src/gateway/replay/recording.ts'
import { commitAll } from '../gate/fixture.ts'
import { KEY } from '../gateway/provider.ts'
import { useChromium } from '../support/browser.ts'
import { answerTask, SAME_USER } from '../support/project.ts'
import { callModel } from '../support/trials.ts'
import { chatModel, lastWords, replayProject } from './fixture.ts'

const open = useChromium()
const ROWS = 16
const RECORDING = 'suites/baselines/s.recording'

/** The model answers rightly unless told "Guess". A treatment's text for one task is how a change touches only some. */
async function quiz({ gate = {}, more = {}, answer = (_text) => undefined } = {}) {
  const model = await chatModel(
    (body) => answer(JSON.stringify(body)) ?? (/Guess/.test(lastWords(body)) ? 'no' : 'yes'),
  )
  const agent = { harness: './harness.mjs', model: 'openai/gpt-5.5', base_url: `${model.url}/v1` }
  const rows = Array.from({ length: ROWS }, (_, id) => JSON.stringify({ id, question: `Question ${id}.` }))
  const tasks = [
    { dataset: './rows.jsonl', id: '{{id}}', instruction: '{{question}}', scorers: { right: { equals: 'yes' } } },
  ]
  const made = replayProject(
    { tasks, agents: { a: agent }, repetitions: 2, ...more },
    { 'suites/rows.jsonl': rows.join('\n') },
  )
  /** The agent adds `words` to its question on the first `touched` tasks, and `spoils` its answer on all. */
  const change = (touched = 0, words = '', spoils = '') =>
    made.project.write({ 'suites/change.json': { touched, words, spoils } })
  change()
  made.project.write({
    'suites/harness.mjs': `import { readFileSync } from 'node:fs'
      export default { name: 'mine', noProcess: true, stateless: true,
        preflight: async () => ({ command: [], version: null, programs: [], files: [] }),
        async act(agent, { instruction, model }) {
          const { touched, words, spoils } = JSON.parse(readFileSync(new URL('change.json', import.meta.url)))
          const text = instruction.trim() + (Number(/\\d+/.exec(instruction)) < touched ? words : '')
          const answer = await model.ask({ messages: [{ role: 'user', content: text }] })
          return { completion: 'end_turn', finalText: answer.text + spoils, providerError: null, exitCode: null, sessions: [] }
        } }`,
  })
  made.write({}, { margin: 0.3, ...gate })
  const recorded = await made.run({ updateBaseline: true })
  const paidFor = () => model.calls.splice(0).length
  return { ...made, model, agent, change, recorded, recordedCalls: paidFor(), paidFor }
}

test('a recording is made live, checked once, and then passes an unchanged agent with no key and no call', async () => {
  const { project, run, recorded, recordedCalls, paidFor } = await quiz()
  expect(recordedCalls).toBe(32)
  expect(recorded.gate.notes).toEqual([
    expect.stringMatching(
      /^Commit suites\/baselines\/s.recording \(\d+ kB\) with it. Whoever can read that learns the agents' prompts/,
    ),
    'Replayed once, for nothing: 32 of 32 trials replayed whole.',
  ])
  expect(project.json('suites/baselines/s.json').recording).toEqual({ file: 's.recording', sha256: expect.any(String) })

  const resumed = await run({ resume: true })
  expect(resumed.records).toEqual(recorded.records)

  const { gate, records, folder } = await run({ key: '' })
  expect(gate).toMatchObject({ verdict: 'pass', look: 0, replay: { replayed_trials: 32, paid_trials: 0, paid_usd: 0 } })
  expect(gate.replay.saved_usd).toBeCloseTo(0.32)
  expect(gate.comparisons[0].ratios.cost_usd.ratio).toBeCloseTo(1)
  expect(records[0]).toMatchObject({
    usage: { replayed_calls: 1, paid_usd: 0, cost_usd: 0.01 },
    replay: { pass: 'free' },
  })
  expect(readFileSync(`${folder}/summary.md`, 'utf8')).toContain('Replayed: 32 whole trials. Paid: 0 trials')
  expect(project.exists('.aec/runs/latest/spend.tsv')).toBe(false)
  expect(paidFor()).toBe(0)

  expect((await project.aec(['gate', '--update-baseline'])).all).toContain('a baseline is always recorded live')

  const live = await run({ env: { AEC_LIVE: '1' } })
  expect(live.gate.replay).toBeUndefined()
  expect(paidFor()).toBe(live.records.length)
  await expect(run({ key: '', live: true })).rejects.toThrow('needs OPENAI_API_KEY')
})

test('a small change passes for nothing, a larger one needs a key, and a harmful one is a regression', async (context) => {
  const { project, run, change, paidFor } = await quiz()
  change(1, ' Please.')
  const small = await run({ key: '' })
  expect(small.gate).toMatchObject({ verdict: 'pass', replay: { free_pass: { matched: 30, missed: 2 } } })
  expect(small.gate.message).toContain('2 trials differ first in the first user message')
  expect(small.gate.replay.differences[0]).toMatchObject({ before: 'Question 0.', after: 'Question 0. Please.' })
  expect(small.summary.suites[0].arms[0]).toMatchObject({ valid: 30, invalid: 0, skipped: 2 })

  change(8, ' Please.')
  const fork = await run({ key: '' })
  expect(fork.gate).toMatchObject({ state: 'failed', reason: 'needs-key', replay: { needs: { trials: 16 } } })
  expect(fork.gate.message).toContain(
    'Up to 16 trials would make live calls, for about $0.16. Run it where OPENAI_API_KEY is set.',
  )
  const plan = await project.aec(['plan', '--free-pass'], { OPENAI_API_KEY: KEY })
  expect(plan.stdout).toContain('The run would pay for up to 16 trials, for about $0.16.')
  expect(paidFor()).toBe(0)

  const resumed = await run({ resume: true, concurrency: 1 })
  expect(resumed.gate).toMatchObject({ verdict: 'pass', replay: { paid_trials: paidFor() } })
  expect(resumed.records.map(({ replay }) => replay.pass)).not.toContain('free')
  expect(resumed.gate.replay.paid_trials).toBeLessThan(16)

  change(12, ' Guess.')
  const { gate, records, folder } = await run()
  expect(gate).toMatchObject({ verdict: 'regression', reason: null })
  const fallen = records.find(({ evaluation }) => evaluation.reward === 0)
  expect(fallen.replay.difference.after).toMatch(/Guess/)
  expect(project.trialFile(fallen, 'baseline-trajectory.jsonl')).toMatch(
    /"content":"Question \d+\."[\s\S]*"content":"yes"/,
  )
  expect(gate.message).toMatch(/rows\/\d+ fell in trials\/s\/\S+, where call 1 differs in the first user message/)

  const page = await open(pathToFileURL(`${folder}/report.html`).href, context)
  const card = page.getByRole('region', { name: 'Gate' })
  await card.getByText(/^Replayed: \d+ whole trials?\. Paid: \d+ trials/).waitFor()
  await card.getByRole('link', { name: '1.00 → 0.00' }).first().click()
  await page.getByRole('region', { name: 'Replay' }).getByText('Guess.').waitFor()
  await page.getByRole('article', { name: "The baseline's trial" }).getByText('yes', { exact: true }).waitFor()
})

test('a fault that alters no call is a regression even with no key', async () => {
  const { run, change, paidFor } = await quiz()
  change(0, '', '!')
  expect((await run({ key: '' })).gate).toMatchObject({ verdict: 'regression', look: 1 })
  expect(paidFor()).toBe(0)
})

test('if no call replays, the gate looks by round as it does live', async () => {
  const { run, change } = await quiz()
  change(ROWS, ' Please.')
  const [replayed, live] = [await run({ concurrency: 1 }), await run({ concurrency: 1, live: true })]
  expect(replayed.gate).toMatchObject({ verdict: 'pass', look: live.gate.look, looks: 2 })
  expect(replayed.records).toHaveLength(live.records.length)
})

test('a recording that is damaged or missing means a live run, and a baseline from the ref brings its own', async () => {
  const { project, run, change, paidFor } = await quiz()
  commitAll(project)
  change(12, ' Guess.')
  await run({ updateBaseline: true })
  paidFor()
  const own = await run({ key: '' })
  const byRef = await run({ key: '', env: { AEC_BASELINE_REF: 'main' } })
  expect([own.gate.verdict, byRef.gate.reason, paidFor()]).toEqual(['pass', 'needs-key', 0])

  project.write({ [RECORDING]: 'version https://git-lfs.github.com/spec/v1\n' })
  const damaged = await run()
  expect(damaged.gate.notes.join()).toContain(`${RECORDING} is damaged`)
  expect(paidFor()).toBe(damaged.records.length)
  rmSync(project.path(RECORDING))
  expect((await run()).gate.notes.join()).toContain(`${RECORDING} is missing`)
  await expect(run({ key: '' })).rejects.toThrow('needs OPENAI_API_KEY')
})

test('shards with no key are settled by their merged free passes, and with one they pay for what is touched', async () => {
  const { project, run, change, paidFor } = await quiz()
  const judge = async (name, key) => {
    for (const index of [1, 2]) await run({ key, shard: { index, count: 2 }, out: `${name}${index}` })
    const merged = await project.aec(['merge', `${name}1`, `${name}2`, '--out', name])
    expect(merged.exitCode, merged.all).toBe(0)
    return project.json(`${name}/summary.json`).suites[0].gate
  }
  change(1, ' Please.')
  expect(await judge('fork', '')).toMatchObject({ verdict: 'pass', look: 0 })
  change(12, ' Guess.')
  expect(await judge('harmful', '')).toMatchObject({ reason: 'needs-key', replay: { needs: { trials: 24 } } })
  expect(await judge('paid', KEY)).toMatchObject({ verdict: 'regression', replay: { paid_trials: 24 } })
  expect(paidFor()).toBe(24)
})

test('a rise in cost is reported, and fails only with max_increase; a change of prices is no rise', async () => {
  const answer = (text) => (/Think/.test(text) ? { content: 'yes', tokens: 68 } : undefined)
  const { run, write, change } = await quiz({ answer })
  change(ROWS, ' Think.')
  const unlimited = await run()
  expect(unlimited.gate.verdict).toBe('pass')
  expect(unlimited.gate.message).toContain('cost ×7.30 (7.30 to 7.30), tokens ×7.30')

  const gate = { margin: 0.3, max_increase: { cost_usd: '25%' } }
  write({}, gate)
  expect((await run()).gate).toMatchObject({ verdict: 'regression', reason: 'cost', state: 'failed' })
  // Two dear trials of 32 would pass the free pass on their reward alone.
  change(1, ' Think.')
  expect((await run({ key: '' })).gate.reason).toBe('needs-key')
  write({ limits: { cost_usd: 0.02 } }, gate)
  expect((await run({ key: '' })).gate).toMatchObject({ verdict: 'pass', look: 0 })

  change()
  write({ prices: { 'openai/gpt-5.5': { input: 3000, output: 3000 } } }, gate)
  expect((await run()).gate).toMatchObject({ verdict: 'pass', look: 0 })
})

test('live calls from another model than the recorded one fail the gate', async () => {
  let model = 'gpt-5.5-2026-01-01'
  const { run, change } = await quiz({ answer: () => ({ content: 'yes', model }) })
  model = 'gpt-5.5-2026-06-01'
  change(8, ' Please.')
  const { gate } = await run()
  expect(gate).toMatchObject({ state: 'failed', reason: 'stale-baseline' })
  expect(gate.message).toContain('was gpt-5.5-2026-01-01 in the baseline and is now gpt-5.5-2026-06-01')
})

test("a judge's calls replay, and its requests are kept only as hashes", async () => {
  const model = await chatModel((body) => (body.model === 'judge' ? '{"reason":"Fine.","score":1}' : 'An answer.'))
  const base_url = `${model.url}/v1`
  const scorers = { good: { judge: './rubric.md', model: 'openai/judge', base_url } }
  const { project, run, write } = replayProject(
    {
      tasks: [{ dataset: [{ q: 'One?' }, { q: 'Two?' }], instruction: '{{q}}', scorers }],
      agents: { a: { harness: 'model', model: 'openai/gpt-5.5', base_url } },
      repetitions: 4,
    },
    { 'suites/rubric.md': 'HIDDEN-RUBRIC' },
  )
  write({}, { margin: 0.6 })
  const recorded = await run({ updateBaseline: true })
  expect(recorded.gate.notes.join(), recorded.gate.message).toContain(
    "the judges' replies, whose requests are kept only as hashes (8 calls)",
  )
  const [[start, bytes]] = readIndex(project.path(RECORDING)).values()
  const text = String(brotliDecompressSync(readFileSync(project.path(RECORDING)).subarray(start, start + bytes)))
  expect([text.includes('One?'), text.includes('HIDDEN-RUBRIC'), text.includes(KEY)]).toEqual([true, false, false])

  const { gate, records } = await run({ key: '' })
  expect(gate).toMatchObject({ verdict: 'pass', replay: { replayed_calls: 16 } })
  expect(records[0].evaluation.usage).toMatchObject({ replayed_calls: 1, paid_usd: 0 })
  // The one more is the judge's health check, before the recording.
  expect(model.calls).toHaveLength(17)
})

test("a simulated user's calls replay, and so do those of a package's verifier", async () => {
  const model = await chatModel((body) =>
    body.model === 'user' ? (JSON.stringify(body).includes('Are you sure?') ? '[END]' : 'Are you sure?') : 'Yes.',
  )
  const base_url = `${model.url}/v1`
  const { run, write } = replayProject(
    {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      user: { model: 'openai/user', base_url, persona: 'You doubt.' },
      verifier: { model: 'openai/judge', base_url },
      agents: { a: { harness: 'model', model: 'openai/gpt-5.5', base_url } },
      repetitions: 5,
    },
    answerTask('tasks/answer', {
      'tests/test.sh': `${callModel({ model: 'judge' })} && echo 1 > /logs/verifier/reward.txt`,
    }),
  )
  write({}, { margin: 0.9 })
  await run({ updateBaseline: true })
  const recorded = model.calls.splice(0).map(({ body }) => body.model)
  const { gate, records } = await run({ key: '' })
  expect(gate, gate.message).toMatchObject({ verdict: 'pass', replay: { replayed_trials: 5 } })
  expect(new Set(recorded)).toEqual(new Set(['gpt-5.5', 'user', 'judge']))
  expect([records[0].usage.replayed_calls, records[0].evaluation.usage.replayed_calls, model.calls.length]).toEqual([
    2, 3, 0,
  ])
})
