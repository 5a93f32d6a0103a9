import { expect, test } from 'vitest'
import { schemaFaults, violations } from '../../src/input/validate.ts'

test.for(['x-unit', 'unit', 'note', 'example', 'markdownDescription', 'enumNames'])('%s is an annotation', (word) => {
  const schema = { type: 'integer', minimum: 1, [word]: 'm' }
  expect(schemaFaults('pour', schema)).toEqual([])
  expect(violations(schema, 0)).toHaveLength(1)
})

test.for(['minimun', 'min', 'requried', 'additionalproperties', 'prefixItems'])('%s would be a lost rule', (word) => {
  expect(schemaFaults('pour', { properties: { a: { [word]: 1 } } })).toEqual([expect.stringContaining(`"${word}"`)])
})
