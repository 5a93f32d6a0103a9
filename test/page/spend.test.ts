import { expect, onTestFinished, test } from 'vitest'
import { isLive } from '../../src/run/lock.ts'
import { serveRun } from '../../src/viewer/server.ts'
import { KEY, provider } from '../gateway/provider.ts'
import { useChromium } from '../support/browser.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'
import { addressOnDisk, tableIn } from '../support/shared-project.ts'
import { callModel } from '../support/trials.ts'

const open = useChromium()
const ENV = { OPENAI_API_KEY: KEY }

test("the page's figures are those of summary.json and the ledger: live, suspended, killed, resumed, stopped, finished and merged", async (context) => {
  const upstream = await provider()
  const project = createProject(answerTask())
  // No two requests are alike, so a resume can replay none.
  const agent = (then: string) =>
    shellAgent(
      `${callModel({ messages: [{ role: 'user', content: "Call '$$$RANDOM'" }] })}; ${then}echo 42 > output.md`,
      {
        model: 'openai/gpt-5.5',
        base_url: upstream.url,
      },
    )
  project.write({
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      repetitions: 2,
      limits: { time: '10m' },
      // Each call has 50 tokens of output, and so costs $1.25.
      prices: { 'openai/gpt-5.5': { input: 0, cache_read: 0, output: 25_000 } },
      agents: { quick: agent(''), slow: agent(`until [ -e ${project.path('go')} ]; do sleep 0.1; done; `) },
    },
  })
  const run = project.path('.aec/runs/run')
  const start = async (...flags: string[]) => {
    const { pid } = JSON.parse((await project.aec(['run', '--detach', '--json', '--out', run, ...flags], ENV)).stdout)
    onTestFinished(async () => void ((await isLive(run)) && process.kill(pid, 'SIGKILL')))
    return pid
  }
  let pid = await start()
  const { url, server } = await serveRun(run, 0)
  onTestFinished(() => server.close().closeAllConnections())
  const page = await open(url, context)
  const header = page.locator('header')

  /** `rows` has each arm's valid, invalid and unfinished trials, and its spend. */
  const shows = async (total: string, rows: string[][], folder = run) => {
    const figures = async () => {
      const [head = [], ...arms] = await tableIn(page, 'Arms')
      return arms.map((arm) =>
        ['valid', 'invalid', 'unfinished', 'spent'].map((title) => arm[head.indexOf(title)] ?? '0'),
      )
    }
    await expect.poll(figures).toEqual(rows)
    await header.getByText(`· ${total} spent`).waitFor()
    const name = folder.slice(project.root.length)
    const ledger = project
      .read(`${name}/spend.tsv`)
      .trim()
      .split('\n')
      .map((line) => line.split('\t'))
    const charged = (arm = '') => ledger.reduce((sum, line) => sum + (line[2].startsWith(arm) ? Number(line[1]) : 0), 0)
    const dollars = (text: string) => Number(text.split('$')[1])
    expect([total, rows[0][3], rows[1][3]].map(dollars)).toEqual(['', 'quick', 'slow'].map(charged))
    if (!project.exists(`${name}/summary.json`)) return
    const [{ spent, arms }] = project.json(`${name}/summary.json`).suites
    expect(spent).toMatchObject({ usd: charged(), complete: total.startsWith('$') })
    expect(arms.map((arm) => [arm.valid, arm.invalid - arm.not_run, arm.not_run, arm.spent.usd])).toEqual(
      rows.map((row) => [...row.slice(0, 3).map(Number), dollars(row[3])]),
    )
  }
  const first = [
    ['2', '0', '0', '$2.50'],
    ['0', '0', '2', 'at least $2.50'],
  ]
  await shows('at least $5.00', first)

  process.kill(pid, 'SIGSTOP')
  await header.getByText('suspended').waitFor()
  const cleaned = await project.aec(['clean', '--only', 'runs', '--paid', '--older-than', '0'])
  expect(cleaned.stdout).toContain('Kept 1 run: in use by a run that is still going')
  process.kill(pid, 'SIGCONT')
  await header.getByText('running').waitFor()

  process.kill(pid, 'SIGKILL')
  await header.getByText('killed before its end').waitFor()
  await shows('at least $5.00', first)
  await page.goto(`${url}#trial=s/answer/slow/open/1`)
  await page.getByText('Write the answer to').waitFor()
  await expect.poll(() => page.getByRole('article').locator('.title').textContent()).toContain('cut off')

  await start('--resume')
  await page.goto(`${url}#`)
  await shows('at least $7.50', [
    ['2', '0', '0', 'at least $2.50'],
    ['0', '0', '2', 'at least $5.00'],
  ])
  await project.aec(['stop'])
  await page.goto(addressOnDisk(run))
  await shows('at least $7.50', [
    ['2', '0', '0', 'at least $2.50'],
    ['0', '2', '0', 'at least $5.00'],
  ])

  pid = await start('--resume')
  await expect.poll(() => project.read('.aec/runs/run/spend.tsv').trim().split('\n')).toHaveLength(8)
  process.kill(pid, 'SIGKILL')
  expect(
    ['report.html', 'summary.json', 'junit.xml'].filter((name) => project.exists(`.aec/runs/run/${name}`)),
  ).toEqual([])

  project.write({ go: 'now' })
  await Promise.all([1, 2].map((shard) => project.aec(['run', '--shard', `${shard}/2`, '--out', `shard${shard}`], ENV)))
  await page.goto(addressOnDisk(project.path('shard1')))
  await shows('$2.50', Array(2).fill(['1', '0', '0', '$1.25']), project.path('shard1'))
  await project.aec(['merge', 'shard1', 'shard2', '--out', 'merged'])
  await page.goto(addressOnDisk(project.path('merged')))
  await shows('$5.00', Array(2).fill(['2', '0', '0', '$2.50']), project.path('merged'))
  expect(upstream.calls).toHaveLength(12)
})
