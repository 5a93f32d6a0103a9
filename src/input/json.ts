import type { JsonObject } from '../contracts/json.ts'

/** JSON.parse reads any depth, but writing such a value out again would overflow the stack. */
const MAX_DEPTH = 200

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  )
}

/** Undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export function parseObject(text: string): JsonObject | null {
  const value = parseJson(text)
  return isObject(value) && isWritable(value) ? value : null
}

/** True if a parsed value can be written out again as the same JSON: it is not too deep, and its numbers are finite. */
export function isWritable(value: unknown, depth: number = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'number' || Number.isFinite(value)
  return depth > 0 && Object.values(value).every((item) => isWritable(item, depth - 1))
}

/** JSON from an agent or a provider has no guaranteed shape, so these read a field as what it should be, or as nothing. */
export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {}
}

export function asObjects(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : []
}

export function asText(value: unknown): string | null {
  return typeof value === 'string' ? value : null
}

export function asAmount(value: unknown): number | null {
  return typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : null
}
