// `{{field}}` in a suite. A field's value is always data: how it is written in depends on what the text is for.
import { normalize } from 'node:path'
import type { JsonObject } from '../../contracts/json.ts'
import { ConfigError } from '../../input/errors.ts'
import { isObject } from '../../input/json.ts'
import { suggest } from '../../input/validate.ts'

/** `value` is text, except that a template of one field gives a list or a mapping as it is. */
export type Use = 'text' | 'value' | 'command' | 'pattern' | 'path' | 'ref'

export type Template<Result = string> = (row: JsonObject) => Result

const FIELD = /(\\?)\{\{\s*([^{}\s][^{}\n]*?)\s*\}\}/g

interface Parts {
  /** One more than there are fields. */
  texts: string[]
  fields: string[]
}

const JOINS: Record<Use, (parts: Parts, values: string[]) => string> = {
  text: ({ texts }, values) => join(texts, values),
  value: ({ texts }, values) => join(texts, values),
  pattern: ({ texts }, values) => join(texts, values.map(literally)),
  command: inCommand,
  path: inPath,
  ref: (parts, values) => join(parts.texts, values.map(notAnOption(parts))),
}

export function compile(source: string, use: 'value'): Template<unknown>
export function compile(source: string, use: Exclude<Use, 'value'>): Template
export function compile(source: string, use: Use): Template<unknown>
export function compile(source: string, use: Use): Template<unknown> {
  const parts = split(source)
  const { texts, fields } = parts
  if (fields.length === 0) return () => texts[0]
  const isWhole = use === 'value' && fields.length === 1 && texts.join('') === ''
  return (row) => {
    const values = fields.map((field) => valueAt(row, field))
    if (isWhole && typeof values[0] === 'object' && values[0]) return values[0]
    return JOINS[use](
      parts,
      values.map((value, index) => asWords(value, fields[index])),
    )
  }
}

export function fieldsIn(source: string): string[] {
  return split(source).fields
}

/** A path's template as a glob, in which `escapeText` has made all but its fields literal. */
export function asGlob(source: string, escapeText: (text: string) => string): string {
  return split(source).texts.map(escapeText).join('*')
}

/** A field by its name, or by a path such as `answers.0.text`. Undefined if the row has none. */
export function fieldOf(row: JsonObject, field: string): unknown {
  if (Object.hasOwn(row, field)) return row[field]
  let value: unknown = row
  for (const key of field.split('.')) {
    if (!(isObject(value) || Array.isArray(value)) || !Object.hasOwn(value, key)) return undefined
    value = (value as JsonObject)[key]
  }
  return value
}

export function valueAt(row: JsonObject, field: string): unknown {
  const value = fieldOf(row, field)
  if (value !== undefined) return value
  const names = Object.keys(row).slice(0, 30)
  throw new ConfigError(`there is no field "${field}".${suggest(field, names) || ' Only a "dataset" has fields.'}`)
}

/** Null is an empty cell. */
export function asWords(value: unknown, field?: string): string {
  if (typeof value === 'number' && Number.isInteger(value) && !Number.isSafeInteger(value) && Math.abs(value) < 1e21)
    throw new ConfigError(`"${field}" has more digits than a number keeps. Put it in quotes.`)
  return typeof value === 'object' ? (value === null ? '' : JSON.stringify(value)) : String(value)
}

/** A backslash before the braces keeps them as text. */
function split(source: string): Parts {
  const parts: Parts = { texts: [], fields: [] }
  let text = ''
  let end = 0
  for (const { 0: whole, 1: backslash, 2: field = '', index } of source.matchAll(FIELD)) {
    text += source.slice(end, index) + (backslash ? whole.slice(1) : '')
    end = index + whole.length
    if (backslash) continue
    parts.texts.push(text)
    parts.fields.push(field)
    text = ''
  }
  parts.texts.push(text + source.slice(end))
  return parts
}

function join(texts: string[], values: string[]): string {
  return texts.map((text, index) => text + (values[index] ?? '')).join('')
}

/** As a group, so that a `+` after the field goes with all of it. */
function literally(value: string): string {
  return `(?:${value.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')})`
}

/** Each value goes into a variable, which the shell never reads as code, whatever quotes stand around the field. */
function inCommand({ texts, fields }: Parts, values: string[]): string {
  const withNul = values.findIndex((value) => value.includes('\0'))
  if (withNul >= 0) throw new ConfigError(`"${fields[withNul]}" holds a NUL, which no command can take`)
  const settings = values.map((value, index) => `aec_${index}='${value.replaceAll("'", "'\\''")}'; `)
  let before = ''
  const words = values.map((_, index) => {
    before += texts[index]
    // This form is one word both inside double quotes and outside them.
    const word = `\${aec_${index}+"$aec_${index}"}`
    return endsInSingleQuotes(before) ? `'${word}'` : word
  })
  return settings.join('') + join(texts, words)
}

function endsInSingleQuotes(command: string): boolean {
  const pieces = command.match(/\\.|(?<=^|\s)#.*|"(?:\\.|[^"\\])*"?|'[^']*'?/g)
  return /^'[^']*$/.test(pieces?.at(-1) ?? '')
}

function inPath(parts: Parts, values: string[]): string {
  const path = join(parts.texts, values.map(notAnOption(parts)))
  const [start = ''] = parts.texts
  const own = path.slice(start.lastIndexOf('/') + 1)
  const leaves = /^[/~]|(^|\/)\.\.(\/|$)|\0/.test(own) || /^\.\/?$/.test(normalize(own))
  if (leaves || values.includes(''))
    throw new ConfigError(
      `"${parts.fields.join('" and "')}" must name something inside its folder, and gives "${path}"`,
    )
  return path
}

function notAnOption({ texts, fields }: Parts): (value: string, index: number) => string {
  return (value, index) => {
    if (index === 0 && texts[0] === '' && value.startsWith('-'))
      throw new ConfigError(`"${fields[0]}" cannot start with "-", and is "${value}"`)
    return value
  }
}
