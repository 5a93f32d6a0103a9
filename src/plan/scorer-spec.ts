import { escapePath } from 'tinyglobby'
import type { ScorerConfig } from '../contracts/scorer-schema.ts'
import type { TaskSettings } from '../contracts/task-schema.ts'
import { ConfigError } from '../input/errors.ts'
import { asGlob, fieldsIn } from '../tasks/dataset/template.ts'
import { isPath, matchPaths } from './paths.ts'

/** Stands for the package's verifier or the world's evaluation, among other scorers. */
export const OWN_VERIFIER = 'verifier'

const ON_TEXT = ['file', 'extract']
/** The keys that go with each kind of scorer. */
const KINDS = {
  equals: [...ON_TEXT, 'ignore_case'],
  contains: [...ON_TEXT, 'ignore_case'],
  matches: [...ON_TEXT, 'ignore_case'],
  number: [...ON_TEXT, 'ignore_case', 'tolerance'],
  json_schema: ON_TEXT,
  judge: ['file', 'model', 'base_url', 'options', 'trajectory'],
  command: ['files', 'timeout'],
  module: ['timeout'],
}

export type ScorerKind = keyof typeof KINDS

export function kindOf(spec: ScorerConfig): ScorerKind {
  const all = Object.keys(KINDS) as ScorerKind[]
  const [kind, other] = all.filter((key) => spec[key] !== undefined)
  if (!kind) throw new ConfigError(`a scorer needs one of these keys: ${all.join(', ')}`)
  if (other) throw new ConfigError(`"${kind}" and "${other}" are two scorers. Give each its own name.`)
  const stray = Object.keys(spec).find((key) => key !== kind && !KINDS[kind].includes(key))
  if (stray) throw new ConfigError(`"${stray}" does not go with "${kind}"`)
  return kind
}

export function specOf(declared: string | ScorerConfig): ScorerConfig {
  return typeof declared === 'string' ? { module: declared } : declared
}

/** Whether a rubric or a schema is given as a file. It goes by what the suite says, and never by a row's value. */
export function namesFile(text: unknown): text is string {
  return typeof text === 'string' && !text.includes('\n') && (isPath(text) || /^\S+\.(md|txt|json|ya?ml)$/.test(text))
}

/** Every file or folder that scorers name, for any row. */
export function scorerFiles(scorers: TaskSettings['scorers'], folder: string): string[] {
  const named = Object.values(scorers ?? {}).flatMap((declared) => {
    if (declared === OWN_VERIFIER) return []
    const { module, files, judge, json_schema } = specOf(declared)
    return [module, files, ...[judge, json_schema].filter(namesFile)].filter((path) => path !== undefined)
  })
  const escapeNames = (text: string): string => text.replace(/[^/~.][^/]*/g, escapePath)
  return named.flatMap((path) => matchPaths(folder, fieldsIn(path).length > 0 ? asGlob(path, escapeNames) : path))
}
