import assert from 'node:assert/strict'
import { test } from 'node:test'
import { discounted } from '../cart.js'

test('a discount gives whole cents', () => {
  assert.equal(discounted(999, 10), 899)
  assert.equal(discounted(995, 25), 746)
})
