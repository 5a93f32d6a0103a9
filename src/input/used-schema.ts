import { asObject, isObject } from './json.ts'

/** By their JSON. A schema is compiled once for each object, so equal ones have to be the same object. */
const known = new Map<string, object>()

/**
 * A schema that says the same of this value, but has no rules for the keys that the value leaves out. Most of the suite's
 * schema is such rules, and compiling them would be an eighth of a short run.
 */
export function usedSchema(schema: object, value: unknown): object {
  const used = keepUsed(schema, [value]) as object
  const key = JSON.stringify(used)
  if (!known.has(key)) known.set(key, used)
  return known.get(key) as object
}

/** `values` are all that this part of the schema may be asked about. */
function keepUsed(schema: unknown, values: unknown[]): unknown {
  if (values.length === 0) return true
  if (!isObject(schema)) return schema
  const { properties, additionalProperties, items, anyOf } = schema
  const mappings = values.filter(isObject)
  const under = (key: string): unknown[] => mappings.filter((one) => key in one).map((one) => one[key])
  const keptProperties = Object.entries(asObject(properties)).map(([key, rule]) => [key, keepUsed(rule, under(key))])
  const kept: Record<string, unknown> = { ...schema }
  if (properties) kept.properties = Object.fromEntries(keptProperties)
  if (isObject(additionalProperties))
    kept.additionalProperties = keepUsed(additionalProperties, mappings.flatMap<unknown>(Object.values))
  if (items) kept.items = keepUsed(items, values.filter(Array.isArray).flat())
  if (Array.isArray(anyOf)) kept.anyOf = anyOf.map((branch) => keepUsed(branch, values))
  return kept
}
