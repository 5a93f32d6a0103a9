import { afterEach, expect, test, vi } from 'vitest'
import { Fingerprinter } from '../../src/gateway/replay/fingerprint.ts'
import { Masks, maskableIn } from '../../src/gateway/replay/masks.ts'

const [A, B, C] = [
  '1b4e28ba-2fa1-41d2-883f-0016d3cca427',
  '6fa459ea-ee8a-4ca4-894e-db77e160355e',
  '886313e1-3b8a-4372-9b90-0c9aee199e5d',
]
afterEach(() => vi.useRealTimers())

/** Whether the first text on 4 January gives the key that the second gives on 13 February. */
function matches(role, before, after, { isWritten = false, patterns = [] } = {}) {
  const [old, fresh] = [before, after].map((content, index) => {
    vi.setSystemTime(index ? '2027-02-13T12:00:00Z' : '2027-01-04T12:00:00Z')
    const masks = new Masks(patterns, new Set(isWritten ? maskableIn(content, patterns) : []), '')
    const messages = role === 'tool' ? [{ role: 'assistant' }, { role, content }] : [{ role, content }]
    return new Fingerprinter(masks, (text) => text).of({ caller: 'agent', content: { messages } }).key
  })
  return old === fresh
}

test.each([
  ['system', `Log: /state/${A}.jsonl`, `Log: /state/${B}.jsonl`],
  ['system', "Today's date is Monday, January 4, 2027.", "Today's date is Saturday, February 13, 2027."],
  ['user', 'It is 2027-01-04.', 'It is 2027-02-13.'],
  ['tool', '-rw-r--r-- 1 root root 12 Jan  4 11:58 a.txt', '-rw-r--r-- 1 root root 12 Nov 30  2025 a.txt'],
  ['tool', 'Mon Jan  4 11:59:58 UTC 2027', 'Sat Feb 13 11:59:01 UTC 2027'],
  ['tool', '{"at":"2027-01-04T11:59:58.120Z"}', '{"at":"2027-02-13T11:59:01.004Z"}'],
  ['tool', 'shell_1799063998120_0', 'shell_1802519941004_0'],
  ['tool', '3 passed in 0.12s', '3 passed in 1.31s'],
  ['tool', '\x1b[32m✔ adds \x1b[90m(5.49ms)\x1b[39m', '\x1b[32m✔ adds \x1b[90m(12.7ms)\x1b[39m'],
  ['tool', 'Duration  1.20s (transform 10ms, tests 3ms)', 'Duration  902ms (transform 8ms, tests 4ms)'],
  ['tool', '{"stderr":"\\nreal\\t0m0.051s\\n"}', '{"stderr":"\\nreal\\t0m0.064s\\n"}'],
  ['tool', 'Time:        1.2 s', 'Time:        3 s'],
  ['tool', '<Pump object at 0x7f3a2c1d9e50>', '<Pump object at 0x7f11aa0b3c10>'],
  ['tool', 'Process Group PGID: 57', 'Process Group PGID: 113'],
  ['tool', '/tmp/tmp.Nbe97clnrB', '/tmp/tmp.x0Qa81LmZp'],
  ['tool', '/tmp/tmp.GVR538', '/tmp/tmp.4GytDW'],
])('noise in a %s message matches: %s', (role, before, after) => {
  expect(matches(role, before, after)).toBe(true)
})

test.each([
  ['system', 'Be brief.', 'Be terse.'],
  ['system', 'Use 3 tools.', 'Use 4 tools.'],
  ['system', 'Aim to be finished in 300ms.', 'Aim to be finished in 600ms.'],
  ['user', 'The last run took 2.51s.', 'The last run took 3.51s.'],
  ['system', 'It is due on 2027-03-01.', 'It is due on 2027-03-02.'],
  ['tool', '3 passed in 0.12s', '2 passed in 0.12s'],
  ['tool', 'Time: 12.5 s', 'Time: 14.5 s'],
  ['tool', 'The tank took 30s to drain', 'The tank took 45s to drain'],
  ['tool', 'The wave period is 7.5s', 'The wave period is 8.5s'],
  ['tool', 'Alarm at 2024-03-01T10:00:00Z', 'Alarm at 2024-03-01T11:00:00Z'],
  ['tool', '-rw-r--r-- 1 root root 12 Jan  4 11:58 a.txt', '-rw-r--r-- 1 root root 13 Jan  4 11:58 a.txt'],
  ['tool', '/tmp/tmp.passed', '/tmp/tmp.failed'],
  ['tool', 'Balance: 1500000000', 'Balance: 1500000001'],
  ['tool', `${A} replaces ${B}`, `${C} replaces ${C}`],
  ['tool', `id ${A}`, 'id <uuid>'],
])('a change in a %s message is a miss: %s', (role, before, after) => {
  expect(matches(role, before, after)).toBe(false)
})

test("what stands in people's own files is never masked, and a suite can add masks", () => {
  for (const [before, after] of [
    ['Say: finished in 300ms', 'Say: finished in 600ms'],
    [A, B],
  ]) {
    expect(matches('tool', before, after)).toBe(true)
    expect(matches('tool', before, after, { isWritten: true })).toBe(false)
  }
  const patterns = ['build (?<value>\\w+)']
  expect(matches('tool', 'build 3f2a', 'build 9c01')).toBe(false)
  expect(matches('tool', 'build 3f2a', 'build 9c01', { patterns })).toBe(true)
})
