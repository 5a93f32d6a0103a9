import { readFileSync } from 'node:fs'
import { parse } from 'csv-parse/sync'
import { expect, test } from 'vitest'
import { trialFolder } from '../../src/evidence/trial-id.ts'
import { exportCsv } from '../../src/report/export/csv.ts'
import { useChromium, view } from '../support/browser.ts'
import { richModel, richProject, SVG } from '../support/rich-run.ts'
import { scriptedModel } from '../support/scripted-model.ts'
import { addressOnDisk, tableIn, useProject } from '../support/shared-project.ts'

let printed: string
const project = useProject(async (project, finished) => {
  project.write(richProject((await scriptedModel(richModel, finished)).url))
  const { stdout, all, exitCode } = await project.aec(['run', '--out', 'run'], { OPENAI_API_KEY: 'made-up-key-0123' })
  expect(exitCode, all).toBe(0)
  printed = stdout
})
const open = useChromium()
const at = (route: object) => addressOnDisk(project().path('run'), route)
const idOf = (agent: string) => `files/culvert/${agent}/open/1`
const recordOf = (pattern: RegExp) =>
  project()
    .records('run')
    .find(({ trial_id }) => pattern.test(trial_id))
const styleOf = (locator, name: string) => locator.evaluate((element, name) => getComputedStyle(element)[name], name)

test("a trial opens on the end of its verifier's output, in colour", async (context) => {
  const page = await open(at({ trial: idOf('editor') }), context)
  const failed = page.getByText('FAILED', { exact: true })
  expect(await styleOf(failed, 'color')).toBe('rgb(194, 47, 61)')
  expect(await styleOf(page.getByText('PASSED', { exact: true }), 'color')).toBe('rgb(22, 121, 75)')
  const heightAboveEdge = async () => {
    const [line, box] = [await failed.boundingBox(), await page.locator('.ends').boundingBox()]
    return box.y + box.height - line.y
  }
  await expect.poll(heightAboveEdge).toBeGreaterThan(0)
  expect(await page.locator('main').textContent()).not.toContain('[0m')
})

test("a judge's reason leads, its spend stands apart everywhere, and a simulated user's turn is named", async (context) => {
  const { trial_id, usage, evaluation } = recordOf(/^support/)
  const page = await open(at({ trial: trial_id }), context)
  await page.locator('.scores > div', { hasText: 'clear 0.00' }).getByText('It never names the period.').waitFor()
  await page.locator('.scores').getByText('exact 0.00').waitFor()
  await page.getByRole('region', { name: 'What the agent said last' }).getByText('Yes, you can.').waitFor()
  await page.getByRole('link', { name: 'Trajectory' }).click()
  await page.locator('.line', { hasText: 'simulated user' }).getByText('But how long do I have?').waitFor()

  const [agent, judges] = [usage.cost_usd, evaluation.usage.cost_usd]
  expect(judges).toBeGreaterThan(1)
  const { spent } = project()
    .json('run/summary.json')
    .suites.find(({ name }) => name === 'support').arms[0]
  expect(spent).toEqual({ usd: expect.closeTo(agent + judges), evaluation_usd: expect.closeTo(judges), complete: true })
  expect(project().read('run/spend.tsv')).toMatch(/^support\t1\tbare\/open\tevaluation$/m)
  const figures = [agent + judges, agent, judges].map((usd) => `$${usd.toFixed(2)}`)
  expect(printed.replace(/ +/g, ' ')).toContain(`${figures[0]} ${figures[2]}`)
  expect(project().read('run/summary.md').replaceAll('\\', '')).toContain(figures.join(' | '))
  await page.goto(at({ suite: 'support' }))
  await expect.poll(async () => (await tableIn(page, 'Arms'))[1]?.join(' ')).toContain(figures.join(' '))
  exportCsv(project().path('run'), project().path('trials.csv'))
  const row = parse(project().read('trials.csv'), { bom: true, columns: true }).find(({ suite }) => suite === 'support')
  expect(row).toMatchObject({ cost_usd: String(agent), evaluation_cost_usd: String(judges) })
})

test('the change is a diff whose files are marked new, changed or deleted, and so are the diffs of ACP', async (context) => {
  const page = await open(at({ trial: idOf('editor'), tab: 'changes' }), context)
  await page.locator('.diff').first().waitFor()
  const summaries = async () => (await page.locator('.change summary').allTextContents()).map((text) => text.trim())
  await expect
    .poll(summaries)
    .toEqual(
      expect.arrayContaining([
        'pipe.py changed +1 −1',
        'old.txt deleted +0 −1',
        'résumé 1.svg new +1 −0',
        'plot.png new',
      ]),
    )
  const edit = ['-diameter_mm = 300', '+diameter_mm = 450']
  await expect
    .poll(() => page.locator('.change', { hasText: 'pipe.py' }).locator('.added, .removed').allTextContents())
    .toEqual(edit)

  await page.goto(at({ trial: idOf('small'), tab: 'trajectory' }))
  await page.locator('summary', { hasText: 'Edit' }).click()
  await expect.poll(() => page.locator('.line :is(.added, .removed)').allTextContents()).toEqual(edit)
})

test.for(['from disk', 'under aec view'])(
  'pictures and tables show, files download, and nothing runs, %s',
  async (how, context) => {
    const base = how === 'from disk' ? at({}) : `${await view(project(), 'run')}#`
    const show = (file: string) => `${base}${new URLSearchParams({ trial: idOf('editor'), tab: 'files', file })}`
    const page = await open(show('output/flows.csv'), context)
    await expect.poll(() => page.locator('.sheet td').allTextContents()).toEqual(['A;1', '2.5', 'B', '4'])
    const download = async () => {
      const [saved] = await Promise.all([
        page.waitForEvent('download'),
        page.getByRole('button', { name: 'Download' }).click(),
      ])
      return [saved.suggestedFilename(), readFileSync(await saved.path())]
    }
    await page.goto(show('output/page.html'))
    await page.getByText('<script>top.pwned=1</script>').waitFor()
    expect((await download())[0]).toBe('page.html')

    await page.goto(show('output/résumé 1.svg'))
    const picture = (name: string) => page.getByRole('img', { name })
    const pixel = () => picture('svg').evaluate((canvas) => [...canvas.getContext('2d').getImageData(9, 9, 1, 1).data])
    await expect.poll(pixel).toEqual([0, 0, 255, 255])
    expect(String((await download())[1])).toBe(SVG)

    await page.goto(show('output/plot.png'))
    await expect.poll(() => picture('plot.png').evaluate(({ width }) => width)).toBe(320)
    const whole = readFileSync(`${trialFolder(project().path('run'), idOf('editor'))}/output/plot.png`)
    if (how === 'from disk') await page.getByLabel('Choose output/plot.png').waitFor()
    else expect(whole.equals((await download())[1])).toBe(true)
    expect(await page.evaluate(() => window.pwned)).toBeUndefined()
    expect(await page.locator('main :is(img, script, iframe, svg)').count()).toBe(0)
  },
)

test("a search's hits are open and marked, however deep in a text, and name their session in Prime's tree", async (context) => {
  const page = await open(at({ trial: idOf('small'), find: 'needle' }), context)
  await expect.poll(() => page.locator('mark').textContent()).toBe('NEEDLE')

  await page.goto(at({ trial: idOf('prime'), tab: 'trajectory' }))
  await expect
    .poll(() => page.locator('.outline a > :first-child').allTextContents())
    .toEqual(expect.arrayContaining(['beam', 'column', 'bolts']))
  await page.getByLabel('Find in the trajectory').fill('bolts ok')
  const hit = page.locator('.line', { hasText: /in Session 1 › column › bolts, line \d+/ }).first()
  await expect.poll(() => hit.locator('mark').first().textContent()).toMatch(/^bolts ok$/i)
  await hit.locator('.whence').click()
  await page.getByRole('region', { name: 'column' }).getByRole('region', { name: 'bolts' }).locator('.target').waitFor()
})

test('the pump trial says why it scored 0.47, and rows give what was observed in the units of the chart', async (context) => {
  const page = await open(at({ trial: recordOf(/rs1\/scripted/).trial_id }), context)
  const why = page.getByRole('region', { name: 'Why it scored 0.47' })
  const explanation = await why.locator('.answer').textContent()
  const [progress, service, timeliness] = explanation.match(/(?<=(progress|service|timeliness) )[\d.]+/g).map(Number)
  expect(progress * (0.3 + 0.5 * service + 0.2 * timeliness)).toBeCloseTo(0.47, 1)
  expect(await why.locator('dt').allTextContents()).not.toContain('reward')
  await page.getByRole('link', { name: 'World', exact: true }).click()
  await page
    .getByText(/^At [\d.]+ hours: .*required pumps in service/)
    .first()
    .waitFor()
  expect((await page.locator('.line summary').allTextContents()).join()).not.toMatch(/\d{5} s\b/)

  await page.goto(at({ trial: recordOf(/unreliable.*oracle/).trial_id, tab: 'world' }))
  await page.getByText('The instrument is unreliable.').waitFor()
})

test('two trials are marked where they part', async (context) => {
  const page = await open(at({ trial: idOf('small'), with: idOf('large') }), context)
  await page.getByText('They part at tool call 2, after 1 tool call alike.').waitFor()
  await expect.poll(() => page.locator('.parting .gist').allTextContents()).toEqual(['450', '600'])

  const [scripted, oracle] = [/rs1\/scripted/, /rs1\/oracle/].map((pattern) => recordOf(pattern).trial_id)
  await page.goto(at({ trial: scripted, with: oracle }))
  await page.getByText(/They part at action \d+/).waitFor()
  await expect.poll(() => page.locator('.parting[data-role=world_action]').count()).toBe(2)
})
