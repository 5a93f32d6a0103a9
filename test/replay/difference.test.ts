import { expect, test } from 'vitest'
import { firstDifference } from '../../src/gateway/replay/difference.ts'

const user = { role: 'user', content: 'What is 17 + 25?' }
const system = { role: 'system', content: 'Be brief.' }
const request = (...messages) => messages.map((message) => ['messages[]', JSON.stringify(message)])

test('a message that was added or removed is shown whole, and not against the neighbour that it moved', () => {
  const [where, whole] = ['the system prompt', JSON.stringify(system)]
  expect(firstDifference(request(user), request(system, user))).toEqual({ where, before: null, after: whole })
  expect(firstDifference(request(system, user), request(user))).toEqual({ where, before: whole, after: null })
  expect(firstDifference(request(system, user), request({ ...system, content: 'Be long.' }, user))).toEqual({
    where,
    before: 'Be brief.',
    after: 'Be long.',
  })
})
