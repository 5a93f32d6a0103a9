import { cpSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { readRecord, writeRecord } from '../../src/evidence/run-folder.ts'
import { trialPath } from '../../src/evidence/trial-id.ts'
import { writeReports } from '../../src/report/index.ts'
import { writePack } from '../../src/report/pack.ts'
import { useChromium, view } from '../support/browser.ts'
import { HOSTILE, TASK, useMixedRun } from '../support/mixed-run.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'

const project = useMixedRun()
const open = useChromium()
const idOf = (agent: string) => `s/${TASK}/${agent}/open/1`
const fromDisk = (route = {}, file = 'run/report.html') =>
  `${pathToFileURL(project().path(file))}#${new URLSearchParams(route)}`

test('with the keyboard alone, a delegated request leads from the call to the answer of the child', async (context) => {
  cpSync(project().path('run/report.html'), project().path('alone/report.html'))
  const page = await open(fromDisk({ view: 'trials' }, 'alone/report.html'), context)
  const requests = []
  page.on('request', (request) => requests.push(request.url()))
  const enter = async (target) => {
    await target.waitFor()
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(40)
      await page.keyboard.press('Tab')
    }
    await page.keyboard.press('Enter')
  }
  await page.getByRole('heading', { name: '6 trials' }).waitFor()
  await expect.poll(() => page.keyboard.press('/').then(() => page.locator('input:focus').count())).toBe(1)
  await page.keyboard.type('prime')
  await page.getByRole('heading', { name: '1 trial' }).waitFor()
  await enter(page.getByRole('link', { name: TASK }))
  await enter(page.getByRole('link', { name: 'Trajectory' }))
  await page.getByRole('region', { name: 'Trajectory' }).getByText('All three checks pass.').waitFor()
  expect(await page.getByRole('region', { name: 'beam' }).count()).toBe(0)
  await enter(page.locator('summary', { hasText: 'starts beam' }))
  await page.getByRole('region', { name: 'beam' }).getByText('Beam ok.', { exact: true }).waitFor()

  await page.getByRole('navigation', { name: 'Sessions' }).getByText('bolts').click()
  await page.reload()
  await page.getByRole('region', { name: 'column' }).getByRole('region', { name: 'bolts' }).waitFor()
  expect(requests.filter((url) => !url.includes('/alone/report.html'))).toEqual([])
})

test('the overview leads with the verdict and the effect, in the colours of the system', async (context) => {
  const page = await open(fromDisk(), context, { colorScheme: 'dark' })
  const { gate } = project().json('run/summary.json').suites[1]
  await page.getByRole('region', { name: 'Treatment effects' }).locator('.dot').waitFor()
  expect((await page.locator('h2').allTextContents()).slice(0, 2)).toEqual(['Gate', 'Treatment effects'])
  await expect.poll(() => page.locator('.verdict').textContent()).toBe(gate.verdict)
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
  await expect.poll(background).toBe('rgb(16, 18, 22)')
  await page.getByRole('button', { name: 'Switch between light and dark' }).click()
  await expect.poll(background).toBe('rgb(245, 246, 248)')

  await page.getByRole('link', { name: /^s( failed)?$/ }).click()
  await expect.poll(() => page.locator('.grid td').allTextContents()).toEqual(['0.00', '0.50', 'invalid', '1.00'])
  await page.goto(fromDisk({ view: 'trials', suite: 's', sort: '-reward' }))
  await expect
    .poll(() => page.locator('.trials td:nth-child(2)').allTextContents())
    .toEqual(['oracle/open', 'hostile/open', 'prime/open', 'down/open'])
})

test("a failed gate leads to a trial that fell, and that shows the end of its agent's stderr", async (context) => {
  const broken = createProject({
    ...answerTask(),
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents: { good: shellAgent('echo 42'), bad: shellAgent('seq 2000 >&2; echo the $((6 * 7))nd cause >&2; exit 1') },
      gate: { control: 'good' },
    },
  })
  expect((await broken.aec(['run', '--out', 'run'])).stdout).toContain('report.html')
  const page = await open(pathToFileURL(broken.path('run/report.html')).href, context)
  await page.getByRole('region', { name: 'Gate' }).getByRole('link', { name: 'answer 1.00 → 0.00' }).click()
  await page.getByRole('row', { name: 'crashed' }).getByRole('link').click()
  await page.getByText('2000 the 42nd cause').waitFor()
})

test.for(['from disk', 'under aec view'])('hostile text is shown as text, %s', async (how, context) => {
  const base = how === 'from disk' ? fromDisk().slice(0, -1) : (await view(project(), 'run')).href
  const page = await open(base, context)
  const places = [
    { trial: idOf('hostile'), tab: 'trajectory' },
    { trial: idOf('hostile'), tab: 'changes' },
    { trial: idOf('hostile'), tab: 'files', file: 'output/page.html' },
    { trial: idOf('hostile'), tab: 'verdict' },
    { trial: idOf('down'), tab: 'record' },
  ]
  for (const route of places) {
    await page.goto(`${base}#${new URLSearchParams(route)}`)
    await page.locator(`.tabs [aria-current]:text-matches("${route.tab}", "i")`).waitFor()
    await page.getByText(HOSTILE).first().waitFor()
    expect(await page.locator('main :is(img, script, i)').count()).toBe(0)
  }
  expect(await page.evaluate(() => window.pwned)).toBeUndefined()
})

test("two trials of a world stand side by side, each with the world's chart and its rejection", async (context) => {
  const page = await open(fromDisk({ suite: 'w' }), context)
  await page.locator('.grid td a').first().click()
  await page.getByLabel('Compare with').selectOption({ index: 1 })
  for (const pane of [0, 1].map((index) => page.getByRole('article').nth(index))) {
    await pane.getByText('2 actions, 1 rejected').waitFor()
    await pane.getByText('rejected: actor-action-arguments').waitFor()
    await expect.poll(() => pane.locator('svg[aria-label="Seepage flow"] [aria-label=line]').count()).toBe(3)
  }
})

test('a long trajectory opens from disk as far as its pack goes, and whole from a picker or the server', async (context) => {
  const run = project().path('long')
  const file = `long/${trialPath(idOf('hostile'))}/trajectory.jsonl`
  cpSync(project().path('run'), run, { recursive: true, verbatimSymlinks: true })
  // Text that gzip cannot shrink much, so that the pack is too large for the page itself.
  const noise = () => Buffer.from(crypto.getRandomValues(new Uint8Array(7500))).toString('base64')
  const lines = Array.from({ length: 1000 }, (_, index) => `é${index}: ${noise()}`)
  const text = lines.map((content) => `${JSON.stringify({ session_id: 's', role: 'assistant', content })}\n`).join('')
  project().write({ [file]: text })
  const record = readRecord(run, idOf('hostile'))
  record.artefacts.find(({ role }) => role === 'trajectory').bytes = Buffer.byteLength(text)
  writeRecord(run, record)
  await writePack(run, record)
  writeReports(run)

  const last = { trial: idOf('hostile'), line: '1000' }
  const page = await open(fromDisk(last, 'long/report.html'), context)
  await page.getByText('the report holds the first 8.39 MB of 10.1 MB').waitFor()
  await page.getByText('é0: ').waitFor()
  await page.getByLabel('Choose trajectory.jsonl').setInputFiles(project().path(file))
  await page.getByText('é999: ').waitFor()
  await page.goto(`${await view(project(), 'long')}#${new URLSearchParams(last)}`)
  await page.getByText('é999: ').waitFor()

  cpSync(project().path('long/report.html'), project().path('apart/report.html'))
  await page.goto(fromDisk(last, 'apart/report.html'))
  await page.getByText("This trial's evidence is not beside the page").waitFor()
})
