import { expect, test } from 'vitest'
import { SessionTree } from '../../src/harnesses/prime-agent/session-tree.ts'
import { createProject } from '../support/project.ts'

const line = (ms, entry) => `${JSON.stringify({ timestamp: new Date(ms).toISOString(), ...entry })}\n`
const say = (ms, message) => line(ms, { type: 'message', message })

test('a long session keeps few of its calls, and every child is still linked', async () => {
  const turns = Array.from(
    { length: 4000 },
    (_, turn) =>
      say(turn * 10, { role: 'assistant', content: [{ type: 'toolCall', id: `c${turn}` }] }) +
      say(turn * 10 + 8, { role: 'toolResult', toolCallId: `c${turn}` }),
  )
  const children = [0, 2000, 3999].map((turn) => [
    `session-artifacts/root/sub-${turn}/child.jsonl`,
    line(turn * 10 + 4, { type: 'session', id: `child-${turn}`, parentSession: '/state/sessions/root.jsonl' }),
  ])
  const { root } = createProject({
    'sessions/root.jsonl': line(0, { type: 'session', id: 'root' }) + turns.join(''),
    ...Object.fromEntries(children),
  })
  const tree = new SessionTree(root, { trace() {}, call() {} })
  await tree.read(false)
  await tree.read(true)
  expect(tree.records().map((record) => record.parent_tool_call_id)).toEqual([null, 'c0', 'c2000', 'c3999'])
  expect(tree.root.calls.length).toBeLessThan(510)
})
