import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MODES, skipWithout } from '../environments/boxes.ts'
import { createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'

const checkout = process.env.AEC_TEST_BENCH ?? ''

test.for(MODES)("aec-bench's packages give their reference rewards: %s", async (isolation, { skip }) => {
  skip(!checkout, 'set AEC_TEST_BENCH to a checkout of aec-bench')
  skipWithout(isolation, skip)
  const whole = join(repository, '../shared/reference/tasks/expected-rewards.json')
  const table = existsSync(whole) ? whole : join(repository, 'test/fixtures/tasks/expected-rewards.json')
  const expected = JSON.parse(readFileSync(table, 'utf8'))
  const tasks = Object.keys(expected).map((id) => join(checkout, 'tasks', id))
  const golden = (name: string) => ({ instruction_file: `{task}/tests/fixtures/${name}.md` })
  const project = createProject({
    'suites/ends.yaml': {
      tasks: [join(checkout, 'tasks')],
      isolation,
      environment: 'host',
      answer_file: 'output.md',
      agents: { oracle: { harness: 'oracle' }, noop: { harness: 'noop' } },
    },
    // Each fixture reaches the agent as the end of its instruction.
    'suites/fixtures.yaml': {
      tasks,
      isolation,
      environment: 'host',
      answer_file: 'output.md',
      agents: { copy: shellAgent(`sed '1,/^@@@$/d' > output.md`) },
      treatments: {
        empty: {},
        golden_pass: { instruction: '@@@', ...golden('golden_pass') },
        golden_fail: { instruction: '@@@', ...golden('golden_fail') },
      },
    },
  })
  await project.vitest(['run', '--project', 'aec'])
  const records = project.records()
  const rewards = (agent: string) =>
    records.filter((record) => record.agent.name === agent).map(({ evaluation }) => evaluation.reward)
  expect(rewards('noop')).toEqual(Array(155).fill(0))
  expect(rewards('oracle').sort()).toEqual([...Array(147).fill(1), ...Array(8).fill(null)])

  const numbers = (value: unknown): number[] =>
    typeof value === 'number'
      ? [value]
      : value && typeof value === 'object'
        ? Object.values(value).flatMap(numbers)
        : []
  const copies = records.filter(({ agent }) => agent.name === 'copy')
  expect(copies).toHaveLength(tasks.length * 3)
  for (const { task, treatment, evaluation, trial_id, isolation: used } of copies) {
    const want = expected[task.id][treatment.name]
    const found = numbers(evaluation.details)
    expect([evaluation.reward, found.length], trial_id).toEqual([want.reward, want.details_count])
    expect(
      found.reduce((sum, number) => sum + number, 0),
      trial_id,
    ).toBeCloseTo(want.details_sum, 3)
    expect(used.benchmark_valid).toBe(isolation !== SAME_USER)
  }
})
