import { join } from 'node:path'
import { expect, test } from 'vitest'
import { askRun } from '../../src/run/control.ts'
import { serveRun } from '../../src/viewer/server.ts'
import { useChromium } from '../support/browser.ts'
import { answerTask, SAME_USER, shellAgent } from '../support/project.ts'
import { useProject } from '../support/shared-project.ts'

let url: string
/** Every agent waits for files that the tests make. */
const project = useProject(async (project, finished) => {
  const wait = (name: string) => `until [ -e ${project.path(name)} ]; do sleep 0.2; done`
  const acp = (...args: string[]) => ({
    harness: 'acp',
    command: [process.execPath, join(import.meta.dirname, '../support/fake-acp-agent.mjs'), ...args],
  })
  const decision = `$(aec-world observe | sed 's/.*"decision_id": *"\\([^"]*\\)".*/\\1/;t;d')`
  const player = `aec-world invoke --action check-measurement-system --decision-id "${decision}" >/dev/null; ${wait('never')}`
  project.write({
    ...answerTask('tasks/answer', { 'task.toml': '[agent]\ntimeout_sec = 600\n' }),
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      agents: {
        printer: shellAgent(`echo "first words, $PHRASE"; ${wait('never')}`, { secrets: ['PHRASE'] }),
        deaf: acp('listens', project.path('never')),
        talker: acp('counts', project.root),
        flaky: acp('failsOnce', project.root),
      },
    },
    'suites/w.yaml': {
      tasks: [{ world: 'dam-seepage', profile: 'extra-unreliable-instrument' }],
      isolation: SAME_USER,
      agents: { player: shellAgent(player) },
    },
  })
  const { all, exitCode } = await project.aec(['run', '--detach', '--out', 'run', '--concurrency', '5'], {
    PHRASE: 'made-up-phrase',
  })
  expect(exitCode, all).toBe(0)
  const served = await serveRun(project.path('run'), 0)
  url = served.url
  finished(async () => {
    served.server.close().closeAllConnections()
    await project.aec(['stop', 'run'])
  })
})
const open = useChromium()
const at = (agent: string) => `${url}#trial=s/answer/${agent}/open/1`

test("a live trial shows a program's output, without its secrets, and a world's steps", async (context) => {
  const page = await open(at('printer'), context)
  await page.getByRole('region', { name: 'Output so far' }).getByText('first words, [REDACTED]').waitFor()
  await page.getByRole('link', { name: 'Overview' }).click()
  await page.getByRole('link', { name: /^w\/dam-seepage/ }).click()
  await page.getByText('The instrument is unreliable.').waitFor()
  await page.getByRole('link', { name: 'World', exact: true }).click()
  await page.getByText('1 action, 0 rejected').waitFor()
})

test('a double click cancels nothing, and a message that never reached the agent says so', async (context) => {
  const page = await open(at('deaf'), context)
  await page.getByText('ponder').waitFor()
  await page.getByRole('button', { name: 'Cancel trial' }).dblclick()
  await page.getByRole('button', { name: 'Keep it running' }).click()
  await page.getByLabel('Message to the agent').fill('Say 41')
  await page.getByRole('button', { name: 'Send after this turn' }).click()
  const message = page.locator('.line', { hasText: 'Say 41' })
  await message.getByText('waiting for the turn to end').waitFor()
  const { status } = await askRun(project().path('run'), { kind: 'status' })
  expect(status.running.map(({ id }) => id)).toContain('s/answer/deaf/open/1')
  await page.getByRole('button', { name: 'Cancel trial' }).click()
  await page.getByRole('button', { name: 'Yes, cancel it' }).click()
  await message.getByText('never reached the agent').waitFor()
})

test("the page follows a trajectory's end until the reader scrolls up, and keeps their place when the trial ends", async (context) => {
  const page = await open(at('talker'), context, { viewport: { width: 1024, height: 600 } })
  const step = (number: number) => page.locator('summary', { hasText: new RegExp(`step ${number}\\b`) })
  const topOf = async (number: number) => Math.round((await step(number).boundingBox()).y)
  await step(150).waitFor()
  await page.getByLabel('Follow the end').check()
  project().write({ more: 'now' })
  await expect.poll(() => topOf(200)).toBeLessThan(600)

  await step(140).click()
  await expect.poll(() => page.getByLabel('Follow the end').isChecked()).toBe(false)
  const place = await topOf(140)
  project().write({ end: 'now' })
  await page.getByRole('link', { name: 'Verdict' }).waitFor()
  await step(250).waitFor()
  await expect.poll(async () => Math.abs((await topOf(140)) - place)).toBeLessThan(3)
  await expect.poll(() => page.locator('details[open]').count()).toBe(1)
})

test('a retry says why the trajectory starts again, and leads to the attempt before', async (context) => {
  const page = await open(at('flaky'), context)
  await page.locator('summary', { hasText: 'first try' }).waitFor()
  project().write({ fail: 'now' })
  await page.getByText(/Attempt 1 was invalid \(provider_error\).*overloaded/).waitFor()
  await page.locator('summary', { hasText: 'second try' }).waitFor()
  await page.getByRole('link', { name: 'Read attempt 1' }).click()
  await page.locator('summary', { hasText: 'first try' }).waitFor()
})
