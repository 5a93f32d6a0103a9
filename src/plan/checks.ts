import type { JsonObject } from '../contracts/json.ts'
import type { ScorerConfig } from '../contracts/scorer-schema.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { isObject } from '../input/json.ts'
import { schemaFaults } from '../input/validate.ts'
import { type Check, patternOf } from '../scorers/checks.ts'
import { onlyNumberIn } from '../scorers/last-number.ts'
import { asWords } from '../tasks/dataset/template.ts'
import type { SuitePlanning } from './planning.ts'

/** A built-in check whose fields are filled in. Throws for one that could not tell a good answer from a bad one. */
export function checkOf(spec: ScorerConfig, planning: SuitePlanning): Check {
  const { equals, contains, matches, number, tolerance, json_schema, extract, ignore_case: ignoreCase } = spec
  const more = { ...(extract && { extract: soundPattern(extract) }), ...(ignoreCase && { ignoreCase }) }
  if (equals !== undefined) return { kind: 'equals', anyOf: textsOf(equals, 'equals'), ...more }
  if (contains !== undefined) return { kind: 'contains', anyOf: textsOf(contains, 'contains'), ...more }
  if (matches !== undefined) {
    if (matches.includes('(?:)')) throw new ConfigError('a field in "matches" is empty')
    return { kind: 'matches', pattern: soundPattern(matches), ...more }
  }
  if (json_schema !== undefined) return { kind: 'json_schema', schema: soundSchema(json_schema, planning), ...more }
  const expected = numberOf(number, 'number')
  const share = /^(.*)%\s*$/.exec(String(tolerance))?.[1]
  const within = share
    ? (numberOf(share, 'tolerance') / 100) * Math.abs(expected)
    : numberOf(tolerance ?? 0, 'tolerance')
  if (within < 0) throw new ConfigError('"tolerance" cannot be below 0')
  return { kind: 'number', expected, within, ...more }
}

/** For a row from a table in which a comma may be a decimal mark. */
export function withDecimalPoints(spec: ScorerConfig): ScorerConfig {
  const read = (value: ScorerConfig['number']): ScorerConfig['number'] => {
    if (typeof value !== 'string') return value
    if (/^\s*-?[1-9]\d{0,2},\d{3}\s*$/.test(value))
      throw new ConfigError(`in "${value}", the comma may mark decimals or thousands. Write a point, or nothing.`)
    return value.replace(/^(\s*-?\d+),(?=\d+(e[-+]?\d+)?\s*%?\s*$)/i, '$1.')
  }
  return { ...spec, number: read(spec.number), tolerance: read(spec.tolerance) }
}

function textsOf(value: unknown, key: string): string[] {
  const texts = Array.isArray(value) ? value.map((item) => asWords(item, key)) : [asWords(value, key)]
  if (texts.length === 0 || texts.some((text) => !text.trim())) throw new ConfigError(`"${key}" is empty`)
  return texts
}

function numberOf(value: unknown, key: string): number {
  const number = typeof value === 'number' ? value : onlyNumberIn(String(value))
  if (number !== null) return number
  const advice = /^\s*-?[\d.]+,\d+\s*$/.test(String(value)) ? ' Write decimals with a point.' : ''
  throw new ConfigError(`"${key}" must be a number, and is "${String(value).slice(0, 80)}".${advice}`)
}

function soundPattern(source: string): string {
  try {
    patternOf(source)
    return source.normalize()
  } catch (error) {
    const advice = source.startsWith('(?i)') ? '. Write "ignore_case: true" for (?i).' : ''
    throw new ConfigError(messageOf(error) + advice)
  }
}

function soundSchema(schema: unknown, planning: SuitePlanning): JsonObject {
  if (!isObject(schema)) throw new ConfigError('"json_schema" must be a mapping')
  return planning.once(`schema ${JSON.stringify(schema)}`, () => {
    const [fault] = schemaFaults('json_schema', schema)
    if (fault) throw new ConfigError(fault)
    return schema
  })
}
