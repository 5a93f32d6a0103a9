// The report in Debian's Firefox, from disk. It needs the package firefox-esr.
import { firefox } from 'playwright-core'
import { expect, onTestFinished, test } from 'vitest'
import which from 'which'
import { createProject } from '../support/project.ts'
import { richModel, richProject } from '../support/rich-run.ts'
import { scriptedModel } from '../support/scripted-model.ts'
import { addressOnDisk } from '../support/shared-project.ts'
import { storedSuite, storeRun } from '../support/stored-run.ts'

const OFFLINE = { 'network.dns.disabled': true, 'network.proxy.type': 0, 'network.connectivity-service.enabled': false }

test('every view of a report opens from disk', async () => {
  const project = createProject(richProject((await scriptedModel(richModel)).url))
  await project.aec(['run', '--out', 'run'], { OPENAI_API_KEY: 'made-up-key-0123' })
  storeRun(project.path('sweep'), [storedSuite({ baseline: () => 1 })])
  // With no packs in the page, each trial's has to be loaded from its folder.
  project.write({ 'run/report.html': project.read('run/report.html').replace(/"packs":\{[^}]*\}/, '"packs":{}') })
  const browser = await firefox.launch({
    channel: 'moz-firefox',
    executablePath: which.sync('firefox-esr'),
    firefoxUserPrefs: OFFLINE,
    env: { PATH: process.env.PATH, HOME: project.root },
  })
  onTestFinished(() => browser.close())
  const page = await browser.newPage()
  const faults = []
  page.on('pageerror', ({ message }) => faults.push(message))
  const trial = (agent: string, more = {}) => ({ trial: `files/culvert/${agent}/open/1`, ...more })
  const pump = project.records('run').find(({ trial_id }) => /rs1\/scripted/.test(trial_id)).trial_id
  const views = [
    ['sweep', {}, '[aria-description=frontier] path'],
    ['sweep', { view: 'trials', q: 'sonnet' }, 'h1:text("672 trials")'],
    ['run', trial('editor'), '.ansi:text("FAILED")'],
    ['run', trial('editor', { tab: 'changes' }), '.diff .added'],
    ['run', trial('editor', { tab: 'files', file: 'output/plot.png' }), 'canvas[width="320"]'],
    ['run', trial('editor', { tab: 'files', file: 'output/résumé 1.svg' }), 'canvas[width="90"]'],
    ['run', trial('prime', { find: 'bolts' }), 'mark'],
    ['run', trial('small', { with: 'files/culvert/large/open/1' }), '.parting'],
    ['run', { trial: pump, tab: 'world' }, 'svg[aria-label="Pump duty and work"]'],
  ]
  for (const [run, route, expected] of views) {
    await page.goto('about:blank')
    await page.goto(addressOnDisk(project.path(run), route))
    await page.locator(expected).first().waitFor()
    expect(await page.evaluate(() => window.pwned)).toBeUndefined()
  }
  expect(faults).toEqual([])
})
