import { rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { useChromium, view } from '../support/browser.ts'
import { tableIn, useProject } from '../support/shared-project.ts'
import { storedSuite, storeRun } from '../support/stored-run.ts'

const arms = [
  { agent: 'a', treatment: 'open' },
  { agent: 'oracle', treatment: 'open', harness: 'oracle' },
]
let tasks: string[]
const project = useProject((project) => {
  for (const day of [1, 2, 3, 4]) {
    // The tasks: always passed; never; flaky; failed until its grader was mended; passed since the agent changed; and new.
    const rewards = [1, 0, day % 2, Number(day > 2), Number(day > 3), 1]
    const { suite, records } = storedSuite({
      arms,
      tasks: day > 3 ? 6 : 5,
      repetitions: 1,
      reward: (task, arm) => (arm ? 1 : rewards[task]),
    })
    tasks = suite.tasks.map(({ id }) => id)
    if (day > 2) suite.tasks[3].verifier_digest = 'mended'
    if (day > 3) suite.arms[0].agent_digest = 'new'
    for (const task of day > 3 ? suite.tasks : []) task.trial_digests[0] = 'new'
    for (const record of records) {
      const task = suite.tasks.find(({ id }) => id === record.task.id)
      record.task.verifier_digest = task.verifier_digest
      if (record.trial_id.includes('/a/')) record.digest = task.trial_digests[0]
    }
    const git = { revision: String(day).repeat(40), dirty: day === 4 }
    storeRun(project.path(`.aec/runs/run-${9 - day}`), [{ suite, records }], {
      started_at: `2026-03-0${day}T10:00:00.000Z`,
      git,
    })
  }
  // As the first release left its runs.
  rmSync(project.path('.aec/runs/run-8/rewards.json'))
  project.write({ '.aec/runs/damaged/manifest.json': '{' })
})
const open = useChromium()

test('aec history follows the runs in time, marks changes, and sorts the tasks by how steady they are', async () => {
  const [text, json, unknown] = await Promise.all(
    [[], ['s', '--json'], ['t']].map((args) => project().aec(['history', ...args])),
  )
  const { suites, left_out } = JSON.parse(json.stdout)
  expect(suites[0]).toMatchObject({
    runs: [0.4, 0.2, 0.6, 4 / 6].map((mean) => ({
      arms: [{ mean: expect.closeTo(mean), cost_usd: expect.any(Number) }, { mean: 1 }],
    })),
    flaky: [{ task: tasks[2], arm: 'a/open', passed: 2, trials: 3 }],
    always_passed: [tasks[0], tasks[3]],
    never_passed: [tasks[1]],
  })
  expect(left_out).toMatchObject([{ reason: expect.stringContaining('is damaged') }])
  expect(text.stdout).toMatch(/a\/open +reward +▄▂▅▆ +0.67\n +cost +\S{4} +\$1/)
  expect(text.stdout).toMatch(
    /3333333 .*the grader of 1 task changed\n.*4444444 with changes .*1 task added; changed: a\/open/,
  )
  expect(unknown).toMatchObject({ exitCode: 2, stderr: 'no stored run has the suite "t". They have s.' })
})

test('the viewer charts the same, and leads to each run and to no other folder', async (context) => {
  const url = await view(project(), '.aec/runs/run-5')
  const page = await open(url.href, context)
  await page.getByRole('link', { name: 'History' }).click()
  await page.getByRole('region', { name: 'Flaky' }).getByText(`${tasks[2]} a/open passed 2 of 3`).waitFor()
  for (const chart of ['Reward by run', 'Cost of a trial by run'].map((name) => page.getByRole('region', { name }))) {
    await expect
      .poll(() => chart.locator('[aria-description=changes] title').allTextContents())
      .toEqual(['the grader of 1 task changed', '1 task added'])
    await expect.poll(() => chart.locator('circle').count()).toBe(8)
  }
  expect((await tableIn(page, 'Runs')).map((row) => [row[1], row[3]]).slice(1, 3)).toEqual([
    ['4444444 with changes', '0.67'],
    ['3333333', '0.60'],
  ])
  await page.getByRole('link', { name: '2026-03-02' }).click()
  await page.locator('header').getByText('run-7').waitFor()
  const outside = await fetch(`${url.origin}/api/run${url.search}&run=${encodeURIComponent(project().root)}`)
  expect(outside.status).toBe(404)
})
