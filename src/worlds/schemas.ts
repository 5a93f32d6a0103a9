import { mappingOf } from '../input/mapping-schema.ts'

export const text = { type: 'string', pattern: '\\S', expected: 'text that is not blank' } as const
export const number = { type: 'number', expected: 'a number' } as const
export const atLeastZero = { type: 'number', minimum: 0, expected: 'a number, 0 or more' } as const
export const aboveZero = { type: 'number', exclusiveMinimum: 0, expected: 'a number above 0' } as const
export const whole = { type: 'integer', minimum: 0, expected: 'a whole number, 0 or more' } as const

/** An object with exactly these keys. */
export function shape(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { ...mappingOf(required, optional), additionalProperties: false }
}

/** These keys, each of them text, for a `shape`. */
export function texts(...keys: string[]): Record<string, object> {
  return Object.fromEntries(keys.map((key) => [key, text]))
}

export function listOf(items: object, minItems = 0, maxItems = 1000): object {
  return { type: 'array', items, minItems, maxItems }
}

export function oneOf(...values: readonly string[]): object {
  return { type: 'string', enum: values }
}

export const NO_ARGUMENTS: object = shape({})
