import type { Tags } from '../../contracts/task.ts'
import { isObject } from '../../input/json.ts'

/** Longer text is a description, which groups no tasks and would be copied into every record. */
const MAX_LENGTH = 100

/** The short values and lists of a package's `[metadata]`, as text. A table within it gives names with dots. */
export function tagsOf(metadata: object = {}): Tags | undefined {
  const tags = entriesOf(metadata, '')
  return tags.length > 0 ? Object.fromEntries(tags) : undefined
}

function entriesOf(table: object, prefix: string): [string, Tags[string]][] {
  return Object.entries(table).flatMap(([key, value]): [string, Tags[string]][] => {
    if (isObject(value) && !(value instanceof Date)) return entriesOf(value, `${prefix}${key}.`)
    const values = [value].flat().flatMap(textOf)
    const [first] = values
    return first === undefined ? [] : [[prefix + key, Array.isArray(value) ? values : first]]
  })
}

function textOf(value: unknown): string[] {
  if (typeof value === 'object' && !(value instanceof Date)) return []
  const text = value instanceof Date ? value.toISOString() : String(value).trim()
  return text && text.length <= MAX_LENGTH && !text.includes('\n') ? [text] : []
}
