import { expect, test } from 'vitest'
import { asText } from '../../src/report/blocks.ts'
import { summaryBlocks } from '../../src/report/summary-blocks.ts'
import { useChromium } from '../support/browser.ts'
import { addressOnDisk, tableIn, useProject } from '../support/shared-project.ts'
import { chance, SWEEP, storedSuite, storeRun } from '../support/stored-run.ts'

const ONE = [{ agent: 'a', treatment: 'open' }]
const project = useProject((project) => {
  const isInvalid = (task, arm) => arm >= 8 && task % 10 === 1
  const sweep = storedSuite({
    name: 'sweep',
    repetitions: 1,
    reward: (task, arm) => (isInvalid(task, arm) ? null : Number(chance(task) < 0.95 - arm / 20)),
  })
  const gated = storedSuite({
    name: 'gated',
    arms: ONE,
    reward: (task) => (task % 2 ? 1 - task / 50 : 1),
    baseline: () => 1,
  })
  const cut = storedSuite({
    name: 'cut',
    arms: ONE,
    tasks: 10,
    repetitions: 1,
    reward: (task) => [1, 0.2, 0.4, null][task],
    config: { min_reward: 0.5 },
  })
  cut.suite.skipped = [`cut/${cut.suite.tasks[9].id}/a/open/1`]
  storeRun(project.path('run'), [cut, gated, sweep])
})
const open = useChromium()
const at = (route = {}) => addressOnDisk(project().path('run'), route)
const summaryOf = (suite: string) =>
  project()
    .json('run/summary.json')
    .suites.find(({ name }) => name === suite)
const printed = (suite: string) => asText(summaryBlocks({ suites: [summaryOf(suite)] }))

test("a trial below min_reward shows on every view, and the arms' counts add up and are the terminal's", async (context) => {
  const page = await open(at({ suite: 'cut' }), context)
  await page.getByText('2 trials scored below the min_reward of 0.5').waitFor()
  const [head, row] = await tableIn(page, 'Arms')
  expect([head.slice(3, 8), row.slice(3, 8)]).toEqual([
    ['planned', 'valid', 'invalid', 'unfinished', 'skipped'],
    ['10', '3', '1', '5', '1'],
  ])
  expect(printed('cut').replace(/ +/g, ' ')).toContain(`${head.join(' ')}\n${row.join(' ')}`)

  await page.getByRole('link', { name: '2 trials' }).click()
  await expect.poll(() => page.locator('.trials').getByText('below min_reward').count()).toBe(2)
  await page.locator('.trials tbody a').first().click()
  await page.getByRole('article').getByText('below min_reward').waitFor()
  await page.locator('header').getByText('24 test cases failed').waitFor()
})

test('a failed gate says how many tasks fell, and the grid has them all, by their fall and beside the baseline', async (context) => {
  const page = await open(at(), context)
  const gate = page.getByRole('region', { name: 'Gate' })
  await gate.getByText('21 tasks of 42 fell').waitFor()
  expect(printed('gated')).toMatch(/Fell most: .* and 16 more\./)
  await gate.getByRole('link', { name: 'and 16 more' }).click()
  const cells = () => page.locator('.grid tbody td').allTextContents()
  await expect.poll(async () => (await cells()).filter((text) => text.includes('-'))).toHaveLength(21)
  expect((await cells()).slice(0, 2)).toEqual(['0.181.00 -0.82', '0.221.00 -0.78'])
  await page.getByRole('link', { name: 'vs baseline' }).click()
  await expect.poll(() => page.locator('.grid tbody td').first().textContent()).not.toContain('-')
})

test('menus and words find exactly the trials that they name', async (context) => {
  const page = await open(at({ view: 'trials', suite: 'sweep' }), context)
  const finds = (count: number) => page.getByRole('heading', { name: new RegExp(`^${count} trials?$`) }).waitFor()
  // Six tasks have both words in their names.
  await page.getByLabel('Filter trials').fill('sonnet invalid')
  await finds(20)
  await page.getByLabel('Filter trials').fill('')
  await page.getByLabel('Filter by status').selectOption('invalid')
  await page.getByLabel('Filter by agent').selectOption('claude-sonnet-4-6-thinking-low')
  await finds(10)
  await page.getByLabel('Filter by treatment').selectOption('open')
  await finds(5)
  await page.getByLabel('Filter by status').selectOption('')
  await page.getByLabel('Filter by tag').selectOption('area')
  await page.getByLabel('Value of the tag').selectOption('civil')
  await finds(14)
  await page.getByLabel('Filter by metric').selectOption('correct')
  await page.getByLabel('At most').fill('0')
  const { tasks, mean } = summaryOf('sweep').arms[10].by_tag.area.civil
  await finds(Math.round(tasks * (1 - mean)))
})

test.for([400, 1024, 1440])(
  'every figure of the terminal and every whole name is on the page at %i px',
  async (width, context) => {
    const page = await open(at({ suite: 'sweep' }), context, { viewport: { width, height: 800 } })
    await page.getByText(summaryOf('sweep').ranking.sentence).waitFor()
    const shown = (await page.locator('main').innerText()).replaceAll('\u200B', '').replace(/\s+/g, ' ')
    const tables = summaryBlocks({ suites: [summaryOf('sweep')] }, { tags: 1, rows: 8, arms: 4 }).flatMap(
      ({ table = [] }) => table.slice(1),
    )
    const figures = tables.flatMap((row) => row.slice(1))
    expect(figures.length).toBeGreaterThan(200)
    expect(figures.filter((figure) => !shown.includes(figure))).toEqual([])
    const names = await page.getByRole('region', { name: 'Why trials ended' }).locator('.name').allTextContents()
    expect(names.map((name) => name.trim())).toEqual(SWEEP.map(({ agent, treatment }) => `${agent}/${treatment}`))
    const cutOff = await page
      .locator('.figure, .name, .card:has(.swatch) td')
      .evaluateAll((parts) =>
        parts
          .filter((part) => part.scrollWidth > part.clientWidth + 1 || part.getBoundingClientRect().right > innerWidth)
          .map((part) => part.textContent),
      )
    expect(cutOff).toEqual([])
    await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(width)
  },
)

test('the ranking has its ties, and the chart has the frontier', async (context) => {
  const page = await open(at({ suite: 'sweep' }), context)
  const { arms } = summaryOf('sweep').ranking
  await page.locator('[aria-description=frontier] path').waitFor({ state: 'attached' })
  const rows = (await tableIn(page, 'Which agent')).slice(1)
  expect(rows.map((row) => [row[1].replace('=', ''), row[6]])).toEqual(
    arms.map(({ rank, frontier }) => [String(rank), frontier ? 'yes' : '']),
  )
  expect(rows[0][1]).toBe('=1')
})

test('the suite, the theme and the place on the page stay as the reader left them', async (context) => {
  const page = await open(at(), context, { viewport: { width: 1024, height: 600 } })
  const scrolled = () => page.evaluate(() => Math.round(scrollY))
  await page.getByRole('link', { name: 'sweep' }).click()
  await page.getByRole('link', { name: 'Trials', exact: true }).click()
  await page.getByRole('heading', { name: '504 trials' }).waitFor()
  await page.getByRole('link', { name: 'Next' }).click()
  await page.getByText('Page 2 of 6').waitFor()
  await expect.poll(scrolled).toBeLessThan(300)
  await page.getByLabel('Filter by suite').selectOption('')
  await page.getByRole('link', { name: 'Overview' }).click()
  await page.getByRole('heading', { name: 'sweep' }).waitFor()

  const link = page.locator('.grid td a').nth(100)
  await link.scrollIntoViewIfNeeded()
  const place = await scrolled()
  expect(place).toBeGreaterThan(1000)
  await link.click()
  await page.getByRole('article').waitFor()
  await expect.poll(scrolled).toBe(0)
  await page.goBack()
  await expect.poll(scrolled).toBe(place)

  await page.evaluate(() => document.querySelector('header button').click())
  await page.reload()
  await expect.poll(scrolled).toBe(place)
  await expect.poll(() => page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(16, 18, 22)')
})
