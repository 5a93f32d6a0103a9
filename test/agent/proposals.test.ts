import fc from 'fast-check'
import { expect, test } from 'vitest'
import { proposalsIn } from '../../src/agent/proposals.ts'

const marks = fc.array(fc.constantFrom('[my]', '[ ]', '[{x}]', '}]', '[', '"', ' ', '\n```\n'))
const prose = marks.map((parts) => parts.join(''))

test('proposals are found whatever brackets stand around them and in them', () => {
  const proposals = fc.array(fc.record({ content: prose }), { minLength: 1 })
  const property = fc.property(prose, proposals, prose, (before, items, after) => {
    expect(proposalsIn(before + JSON.stringify(items, null, 1) + after)).toEqual(items)
  })
  fc.assert(property, { seed: 1 })
})

test('an empty array is an answer, and a broken one is none', () => {
  const replies = ['Nothing [new]: []', '[{"content": "() => []"', 'No.']
  expect(replies.map(proposalsIn)).toEqual([[], null, null])
})
