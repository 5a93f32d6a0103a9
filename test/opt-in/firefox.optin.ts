// The report in Debian's Firefox, from disk. It needs the package firefox-esr.
import { once } from 'node:events'
import { execa } from 'execa'
import { WebSocket } from 'undici'
import { expect, onTestFinished, test } from 'vitest'
import { createProject, type Project } from '../support/project.ts'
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
  const ask = await startFirefox(project)
  const evaluate = async (context: string, expression: string) =>
    (await ask('script.evaluate', { expression, target: { context }, awaitPromise: false })).result.value
  const trial = (agent: string, more = {}) => ({ trial: `files/culvert/${agent}/open/1`, ...more })
  const pump = project.records('run').find(({ trial_id }) => /rs1\/scripted/.test(trial_id)).trial_id
  const views = [
    ['sweep', {}, '[aria-description=frontier] path'],
    ['sweep', { view: 'trials', q: 'sonnet' }, 'h1', '672 trials'],
    ['run', trial('editor'), '.ansi', 'FAILED'],
    ['run', trial('editor', { tab: 'changes' }), '.diff .added'],
    ['run', trial('editor', { tab: 'files', file: 'output/plot.png' }), 'canvas[width="320"]'],
    ['run', trial('editor', { tab: 'files', file: 'output/résumé 1.svg' }), 'canvas[width="90"]'],
    ['run', trial('prime', { find: 'bolts' }), 'mark'],
    ['run', trial('small', { with: 'files/culvert/large/open/1' }), '.parting'],
    ['run', { trial: pump, tab: 'world' }, 'svg[aria-label="Pump duty and work"]'],
  ]
  for (const [run, route, selector, text = ''] of views) {
    const { context } = await ask('browsingContext.create', { type: 'tab' })
    await ask('browsingContext.navigate', { context, url: addressOnDisk(project.path(run), route), wait: 'complete' })
    const found = `[...document.querySelectorAll(${JSON.stringify(selector)})].some((part) => part.textContent.includes('${text}'))`
    await expect.poll(() => evaluate(context, found), { message: selector }).toBe(true)
    expect(await evaluate(context, 'window.pwned')).toBeUndefined()
  }
})

/** Gives the function that sends a command of WebDriver BiDi. Playwright cannot open a page in this release. */
async function startFirefox(project: Project) {
  const prefs = Object.entries(OFFLINE).map(([name, value]) => `user_pref("${name}", ${value});\n`)
  project.write({ 'profile/user.js': prefs.join('') })
  const flags = ['--headless', '--profile', project.path('profile'), '--remote-debugging-port', '0']
  const env = { PATH: process.env.PATH, HOME: project.root }
  const firefox = execa('firefox-esr', flags, { env, extendEnv: false, reject: false })
  onTestFinished(async () => void (firefox.kill() && (await firefox)))
  let printed = ''
  firefox.stderr.on('data', (chunk) => {
    printed += chunk
  })
  await expect.poll(() => printed).toMatch(/ws:\S+\n/)
  const socket = new WebSocket(`${/ws:\S+/.exec(printed)[0]}/session`)
  await once(socket, 'open')
  const ask = async (method: string, params: object) => {
    socket.send(JSON.stringify({ id: 1, method, params }))
    const [{ data }] = await once(socket, 'message')
    const { result, message } = JSON.parse(data)
    expect(message, method).toBeUndefined()
    return result
  }
  await ask('session.new', { capabilities: {} })
  return ask
}
