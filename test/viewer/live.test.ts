import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { askRun } from '../../src/run/control.ts'
import { useChromium, view } from '../support/browser.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'

const open = useChromium()

async function detach(suite: (path: (name: string) => string) => object) {
  const project = createProject(answerTask())
  project.write({ 'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, ...suite(project.path) } })
  const { stdout, all, exitCode } = await project.aec(['run', '--detach', '--json'])
  expect(exitCode, all).toBe(0)
  const started = JSON.parse(stdout)
  onTestFinished(async () => {
    if (project.json('.aec/runs/latest/manifest.json').status === 'running') await project.aec(['stop'])
  })
  return { project, started }
}

test('a person watches a detached run, messages two trials, cancels one, and stops the rest', async (context) => {
  const fake = [process.execPath, join(import.meta.dirname, '../support/fake-acp-agent.mjs'), 'listens']
  const { project, started } = await detach((path) => ({
    agents: {
      steered: { harness: 'acp', command: [...fake, path('never')] },
      patient: { harness: 'acp', command: [...fake, path('release')] },
      dropped: shellAgent('sleep 60'),
      left: shellAgent('sleep 61'),
    },
  }))
  const page = await open((await view(project)).href, context)
  await page.getByText('0 of 4 done · $0.50 spent').waitFor()
  const visit = async (agent: string) => {
    await page.getByRole('link', { name: 'Overview' }).click()
    await page.getByRole('link', { name: `s/answer/${agent}/open/1` }).click()
  }
  const send = async (text: string, button: string) => {
    await page.getByText('ponder').waitFor()
    await page.getByLabel('Message to the agent').fill(text)
    await page.getByRole('button', { name: button }).click()
  }
  await visit('steered')
  await send('Say 42', 'Interrupt and send')
  await page.getByText('I wrote 42.').waitFor()
  await page.getByText('reward 1.00').waitFor()

  await visit('patient')
  await send('Say 41', 'Send after this turn')
  await page.getByText('waiting for the turn to end').waitFor()
  expect(project.stored()).toHaveLength(1)
  project.write({ release: 'now' })
  await page.getByText('reward 0.50').waitFor()
  await page.getByText('sent', { exact: true }).waitFor()

  await visit('dropped')
  await page.getByRole('button', { name: 'Cancel trial' }).click()
  await expect.poll(() => page.getByLabel('Message to the agent').count()).toBe(0)
  await page.getByRole('button', { name: 'Yes, cancel it' }).click()
  await page.getByText('a person cancelled the trial').waitFor()
  await page.getByRole('link', { name: 'Overview' }).click()
  await page.getByText('3 of 4 done').waitFor()
  expect((await project.aec(['export', 'package', '--out', 'early.tgz'])).stderr).toContain('is still going')

  const stopped = JSON.parse((await project.aec(['stop', '--json'])).stdout)
  expect(stopped).toEqual({ run_id: started.run_id, folder: started.folder, status: 'cancelled' })
  await page.locator('header').getByText('cancelled').waitFor()
  const records = Object.fromEntries(project.records().map((record) => [record.agent.name, record]))
  const intervened = { attempt: 1, isolation: { intervened: true, benchmark_valid: false } }
  expect(records).toMatchObject({
    steered: { ...intervened, evaluation: { reward: 1 }, outcome: { model_completion: 'end_turn' } },
    patient: { ...intervened, evaluation: { reward: 0.5 } },
    dropped: { ...intervened, evaluation: { reward: null }, outcome: { host_truncation: 'cancelled' } },
    left: { isolation: { intervened: false }, evaluation: { invalid_reason: { message: 'the run was cancelled' } } },
  })
  expect(project.trajectory(records.steered).filter(({ role }) => /user|host/.test(role))).toMatchObject([
    { role: 'user' },
    { control: 'human_message', arguments: { text: 'Say 42', interrupt: true } },
    { role: 'user', content: 'Say 42' },
  ])
  expect(project.trajectory(records.dropped).at(-1)).toMatchObject({ role: 'host_control', control: 'human_cancel' })
  expect(await project.aec(['stop'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no run in') })
})

test('a trial that was messaged and then failed is not retried, and a killed run can still be viewed', async (context) => {
  const agent = `
    const send = (id, result) => console.log(JSON.stringify({ jsonrpc: '2.0', id, ...result }))
    let turn
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method } = JSON.parse(line)
      if (method === 'session/prompt') turn = id
      else if (method === 'session/cancel') send(turn, { error: { code: 503, message: 'down' } })
      else send(id, { result: { protocolVersion: 1, sessionId: 's' } })
    })`
  const { project, started } = await detach(() => ({
    agents: { flaky: { harness: 'acp', command: ['node', '-e', agent] }, slow: shellAgent('sleep 60') },
  }))
  const url = await view(project)
  const message = async (trial: string) => {
    const body = JSON.stringify({ kind: 'message', trial, text: 'Hello', interrupt: true })
    return (await fetch(`${url.origin}/api/intervene${url.search}`, { method: 'POST', body })).text()
  }
  await expect.poll(() => message('s/answer/flaky/open/1')).toBe('{}')
  await expect.poll(() => message('s/answer/flaky/open/1')).toBe('the trial is not running')
  expect(await message('s/answer/slow/open/1')).toContain('no ACP session')
  expect(project.stored()).toMatchObject([
    { attempt: 1, isolation: { intervened: true }, evaluation: { invalid_reason: { code: 'provider_error' } } },
  ])

  process.kill(started.pid, 'SIGKILL')
  const page = await open(`${url}#trial=s/answer/slow/open/1`, context)
  await page.getByText('killed before its end').waitFor()
  await page.getByText('Write the answer to').waitFor()
})

test('the built-in agent drops its work for a message, and its usage covers both turns', async () => {
  const repl = (id: string, code: string) => ({
    toolCalls: [{ id, name: 'repl', arguments: JSON.stringify({ code }) }],
  })
  const model = await scriptedModel(({ messages }) => {
    if (textOf(messages.at(-1)).includes('It is 42')) return repl('c2', "fs.writeFileSync('output.md', '42')")
    return messages.at(-1).role === 'tool' ? { content: 'Done.' } : repl('c1', 'await new Promise(() => {})')
  })
  const agents = { rlm: { harness: 'rlm', model: 'openai-compatible/m', base_url: `${model.url}/v1` } }
  const project = createProject({
    ...answerTask(),
    'suites/s.yaml': { tasks: ['../tasks'], isolation: ['sandbox', SAME_USER], agents },
  })
  const run = project.aec(['run', '--out', 'run'], { OPENAI_API_KEY: 'made-up-key-0123' })
  const trial = 's/answer/rlm/open/1'
  await vi.waitFor(() => expect(project.read(`run/trials/${trial}/trajectory.jsonl`)).toContain('"tool_call"'), 30_000)
  await askRun(project.path('run'), { kind: 'message', trial, text: 'It is 42.', interrupt: true })
  await run
  expect(project.records('run')).toMatchObject([
    {
      evaluation: { reward: 1 },
      isolation: { intervened: true, benchmark_valid: false },
      sessions: [{ end: 'end_turn', usage: model.usage }],
    },
  ])
})

test('--detach still reports a fault in the configuration', async () => {
  const project = createProject({ 'suites/s.yaml': { tasks: ['../tasks'], repititions: 2 } })
  expect(await project.aec(['run', '--detach'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('Did you mean "repetitions"?'),
  })
})
