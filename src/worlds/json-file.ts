import type { Place } from '../contracts/faults.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { isWritable } from '../input/json.ts'
import { jsonFault } from '../input/json-fault.ts'
import { readUserText } from '../input/user-files.ts'
import type { Violation } from '../input/validate.ts'

const MAX_FAULTS = 20

/** A user's JSON file, if `check` finds no fault with it. Each fault is reported with its line. */
export async function readJsonFile(file: string, check: (value: unknown) => Violation[]): Promise<unknown> {
  const source = readUserText(file)
  const placeOf = (offset: number | undefined): Place => {
    const lines = offset === undefined ? undefined : source.slice(0, offset).split('\n')
    return { file, line: lines?.length, column: lines && (lines.at(-1) as string).length + 1 }
  }
  let value: unknown
  let faults: Violation[]
  try {
    value = JSON.parse(source)
    if (!isWritable(value)) throw new Error('it is nested too deeply, or holds a number that is too large')
    faults = check(value).slice(0, MAX_FAULTS)
  } catch (error) {
    if (value !== undefined) throw new ConfigError({ file, message: `cannot be read: ${messageOf(error)}` })
    const { message, ...place } = jsonFault(source, error)
    throw new ConfigError({ file, ...place, message: `is not JSON: ${message}` })
  }
  if (faults.length === 0) return value
  // JSON is YAML, whose parser keeps positions.
  const { isNode, parseDocument } = await import('yaml')
  const document = parseDocument(source, { uniqueKeys: false })
  throw new ConfigError(
    faults.map(({ path, message }) => {
      const node = document.getIn(path, true)
      return { ...placeOf(isNode(node) ? node.range?.[0] : undefined), message }
    }),
  )
}
