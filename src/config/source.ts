import type { Fault, Place } from '../contracts/faults.ts'
import type { JsonObject } from '../contracts/json.ts'
import { ConfigError } from '../input/errors.ts'
import { isObject } from '../input/json.ts'
import { usedSchema } from '../input/used-schema.ts'
import { type KeyPath, violations } from '../input/validate.ts'

export type Locate = (path: KeyPath, atKey?: boolean) => Place

/** A value that a user wrote, and the way back to its lines. */
export interface Source {
  value: unknown
  locate: Locate
}

/**
 * Adds every violation of the schema to `faults`, and gives the value without the parts at fault,
 * so that the rest can still be checked and everything is reported at once.
 */
export function soundPart<Value>({ value, locate }: Source, whole: object, faults: Fault[]): Partial<Value> {
  const schema = usedSchema(whole, value)
  let found = violations(schema, value)
  if (found.length === 0) return value as Value
  faults.push(...found.map(({ path, atKey, message }) => ({ ...locate(path, atKey), message })))
  if (!isObject(value)) return {}
  const sound: JsonObject = JSON.parse(JSON.stringify(value))
  // Removing a required key puts its parent at fault, hence the loop.
  while (found.filter(({ path }) => remove(sound, path)).length > 0) found = violations(schema, sound)
  return sound as Partial<Value>
}

/** Null if reading found faults, which are added to the others. */
export function gatherFaults<Value>(faults: Fault[], read: () => Value): Value | null {
  try {
    return read()
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    faults.push(...error.faults)
    return null
  }
}

/** Tasks and suites keep their indexes, by which their lines are found; other lists go whole. */
function remove(root: JsonObject, path: KeyPath): boolean {
  let parent = root
  for (const [depth, key] of path.entries()) {
    const child = parent[key]
    if (child === undefined || (child === null && Array.isArray(parent))) return false
    if (depth === path.length - 1 || (Array.isArray(child) && key !== 'tasks' && key !== 'suites')) {
      return delete parent[key]
    }
    parent = child as JsonObject
  }
  return false
}
