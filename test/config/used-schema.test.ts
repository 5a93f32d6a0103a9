import fc from 'fast-check'
import { expect, test } from 'vitest'
import { suiteSchema } from '../../src/contracts/suite-schema.ts'
import { usedSchema } from '../../src/input/used-schema.ts'
import { violations } from '../../src/input/validate.ts'

const stray = fc.constantFrom(null, true, 0, -1, 3, 0.5, '', 'host', '25%', 'openai/m', [], {}, ['x'], { x: 1 })

/** Values that follow a schema's outline, with a wrong one here and there. */
function near(schema) {
  const { properties, additionalProperties: rest, items, anyOf } = schema
  const shaped = anyOf?.map(near) ?? [
    properties &&
      fc
        .subarray(Object.keys(properties), { maxLength: Math.min(3, Object.keys(properties).length) })
        .chain((keys) => fc.record(Object.fromEntries(keys.map((key) => [key, near(properties[key])])))),
    rest && fc.dictionary(fc.constantFrom('a', 'b', 'no/name'), near(rest), { maxKeys: 2 }),
    items && fc.array(near(items), { maxLength: 2 }),
  ]
  return fc.oneof(stray, ...shaped.filter(Boolean).map((arbitrary) => ({ arbitrary, weight: 5 })))
}

test('a suite has the same faults by the part of the schema that it uses as by the whole', () => {
  const { tasks, agents } = suiteSchema.properties
  const suites = fc.tuple(near(suiteSchema), fc.record({ tasks: near(tasks), agents: near(agents) }))
  fc.assert(
    fc.property(suites, ([settings, usual]) => {
      const suite = { ...usual, ...settings }
      expect(violations(usedSchema(suiteSchema, suite), suite)).toEqual(violations(suiteSchema, suite))
    }),
    { seed: 1, numRuns: 150 },
  )
})
