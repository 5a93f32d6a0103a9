import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv'
import { closest, distance } from 'fastest-levenshtein'
import { messageOf } from './errors.ts'

export type KeyPath = (string | number)[]

/** One way in which a value departs from its schema. With `atKey`, the key itself is at fault, not its value. */
export interface Violation {
  path: KeyPath
  message: string
  atKey?: boolean
}

/** Rules of later drafts, which draft-07 would pass over. */
const LATER_RULE = /^(prefixItems|unevaluated\w+|dependent\w+|m(in|ax)Contains|\$(dynamic|recursive)Ref)$/

// Optimising the generated code costs more at start-up than it ever saves.
const ajv = new Ajv({
  code: { optimize: false },
  allErrors: true,
  verbose: true,
  strict: false,
  strictSchema: 'log',
  logger: { log() {}, error() {}, warn: refuseLostRule },
  keywords: ['expected'],
  validateFormats: false,
  // A world that is loaded again brings its schemas' ids again.
  addUsedSchema: false,
  validateSchema: false,
  meta: false,
})

/** Every violation of a JSON Schema, in a user's words. A schema's `expected` annotation words what it accepts. */
export function violations(schema: object, value: unknown, most = Infinity): Violation[] {
  const validate: ValidateFunction = ajv.compile(schema)
  return validate(value)
    ? []
    : relevant(validate.errors ?? [])
        .slice(0, most)
        .map(describe)
}

/** What is wrong with a schema that a user wrote for `owner`: nothing, or one message. */
export function schemaFaults(owner: string, schema: unknown): string[] {
  try {
    if (schema) ajv.compile(schema)
    return []
  } catch (error) {
    return [`the schema of "${owner}" is not JSON Schema (draft-07): ${messageOf(error)}`]
  }
}

/** An unknown keyword is an annotation, unless it looks like a rule: that one would let any argument through. */
function refuseLostRule(warning: unknown): void {
  const word = /unknown keyword: "(.+)"/.exec(String(warning))?.[1]
  if (!word) return
  const rules = Object.keys(ajv.RULES.all).filter((rule) => rule.length > 3 && !rule.startsWith('$'))
  const isMeant = (rule: string): boolean => rule.startsWith(word) || distance(word, rule) <= word.length / 4
  if (LATER_RULE.test(word) || rules.some(isMeant)) throw new Error(`unknown keyword: "${word}"`)
}

/** ` Did you mean "x"?` when one of the choices is near the word, or else the list of choices. */
export function suggest(word: string, choices: readonly string[]): string {
  if (choices.length === 0) return ''
  const flat = word.replace(/(?<=[a-z])[A-Z]/g, '_$&').toLowerCase()
  const near = closest(flat, choices)
  const match = distance(flat, near) <= Math.max(2, flat.length / 3) ? near : choices.find((c) => c.startsWith(flat))
  return match ? ` Did you mean "${match}"?` : ` Expected one of: ${choices.join(', ')}.`
}

/** Of a failed `anyOf`, keeps the errors of the branches of the value's type, or else the `anyOf` error alone. */
function relevant(errors: ErrorObject[]): ErrorObject[] {
  const dropped = new Set<ErrorObject>()
  errors.forEach((error, index) => {
    if (error.keyword === 'if' || error.keyword === 'propertyNames') dropped.add(error)
    if (error.keyword !== 'anyOf') return
    for (let at = index - 1; errors[at]?.schemaPath.startsWith(`${error.schemaPath}/`); at--) {
      const branch = errors[at] as ErrorObject
      if (!`${branch.instancePath}/`.startsWith(`${error.instancePath}/`)) break
      dropped.add(branch.instancePath === error.instancePath && branch.keyword === 'type' ? branch : error)
    }
  })
  return errors.filter((error) => !dropped.has(error))
}

function describe(error: ErrorObject): Violation {
  const path = error.instancePath.split('/').slice(1).map(unescapePointer)
  const name = path.length > 0 ? `"${path.join('.')}"` : 'the top level'
  const expected: string | undefined = error.parentSchema?.expected
  if (error.propertyName !== undefined) {
    return { path: [...path, error.propertyName], atKey: true, message: `"${error.propertyName}" must be ${expected}` }
  }
  if (error.keyword === 'additionalProperties') {
    const key: string = error.params.additionalProperty
    const known = Object.keys(error.parentSchema?.properties ?? {})
    return { path: [...path, key], atKey: true, message: `unknown key "${key}".${suggest(key, known)}` }
  }
  if (error.keyword === 'required') {
    return { path, atKey: true, message: `${name} needs the key "${error.params.missingProperty}"` }
  }
  const found = (JSON.stringify(error.data) ?? 'nothing').slice(0, 80)
  if (error.keyword === 'enum') {
    return {
      path,
      message: `${name} cannot be ${found}.${suggest(typeof error.data === 'string' ? error.data : found, error.params.allowedValues.map(String))}`,
    }
  }
  return { path, message: `${name} ${expected ? `must be ${expected}` : error.message}; found ${found}` }
}

function unescapePointer(part: string): string {
  return part.replaceAll('~1', '/').replaceAll('~0', '~')
}
