import assert from 'node:assert/strict'
import { test } from 'node:test'
import { total } from '../cart.js'

test('each line counts as often as it was ordered', () => {
  assert.equal(total([{ cents: 250, quantity: 3 }]), 750)
  assert.equal(total([]), 0)
})
