// The built-in scorers that only look at a text.
import type { JsonObject } from '../contracts/json.ts'
import { isWritable, parseJson } from '../input/json.ts'
import { violations } from '../input/validate.ts'
import { lastNumberIn } from './last-number.ts'

/** Allows for the rounding of floating point. */
const ROUNDING = 1e-12
const MAX_QUOTED = 200

export type Check = { extract?: string; ignoreCase?: boolean } & (
  | { kind: 'equals' | 'contains'; anyOf: string[] }
  | { kind: 'matches'; pattern: string }
  | { kind: 'number'; expected: number; within: number }
  | { kind: 'json_schema'; schema: JsonObject }
)

export function patternOf(source: string, ignoreCase?: boolean, more = ''): RegExp {
  return new RegExp(source, `u${ignoreCase ? 'i' : ''}${more}`)
}

/** Why the text fails the check. Null if it passes. */
export function faultIn(whole: string, check: Check): string | null {
  const text = (check.extract === undefined ? whole : extracted(whole.trim(), check.extract, check.ignoreCase))?.trim()
  if (text === undefined) return `nothing matches /${check.extract}/`
  if (check.kind === 'matches')
    return patternOf(check.pattern, check.ignoreCase).test(plain(text)) ? null : `nothing matches /${check.pattern}/`
  if (check.kind === 'number') return faultInNumber(lastNumberIn(text), check)
  if (check.kind === 'json_schema') return faultInJson(text, check.schema)
  const given = plain(text, check.ignoreCase)
  const wanted = check.anyOf.map((one) => plain(one.trim(), check.ignoreCase))
  const expected = (): string => check.anyOf.map(quoted).join(' or ')
  if (check.kind === 'contains') return wanted.some((one) => given.includes(one)) ? null : `it lacks ${expected()}`
  return wanted.includes(given) ? null : `expected ${expected()}, and got ${quoted(text)}`
}

function extracted(text: string, pattern: string, ignoreCase?: boolean): string | undefined {
  let last: RegExpMatchArray | undefined
  for (last of plain(text).matchAll(patternOf(pattern, ignoreCase, 'g')));
  return last?.[1] ?? last?.[0]
}

/** Texts that look the same are made the same. */
function plain(text: string, ignoreCase?: boolean): string {
  const same = text
    .normalize()
    .replaceAll('\r\n', '\n')
    .replace(/[\u00a0\u202f]/g, ' ')
  return ignoreCase ? same.toUpperCase().toLowerCase() : same
}

function faultInNumber(found: number | null, { expected, within }: Check & { kind: 'number' }): string | null {
  if (found === null) return `expected ${expected}, and found no number`
  const isExact = within === 0 && Number.isInteger(expected)
  const slack = isExact ? 0 : ROUNDING * Math.abs(expected)
  return Math.abs(found - expected) <= within + slack ? null : `expected ${expected}, and the last number is ${found}`
}

const schemas = new Map<string, JsonObject>()

function faultInJson(text: string, given: JsonObject): string | null {
  const value = parseJson(unfenced(text))
  if (value === undefined || !isWritable(value)) return 'it is not JSON'
  // Equal schemas are compiled once.
  const key = JSON.stringify(given)
  const schema = schemas.get(key) ?? given
  schemas.set(key, schema)
  return violations(schema, value, 1)[0]?.message ?? null
}

/** A text without the Markdown code fence around the whole of it. */
export function unfenced(text: string): string {
  return /^```\w*\s(.*)```$/s.exec(text.trim())?.[1] ?? text
}

/** Whole or not at all, since a secret that is cut in two could no longer be redacted. */
function quoted(text: string): string {
  return text.length > MAX_QUOTED ? `a text of ${text.length} characters` : `"${text}"`
}
