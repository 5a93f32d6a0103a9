import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Place } from '../contracts/faults.ts'
import { BASELINE_SCHEMA, type Baseline, MEASURES } from '../contracts/gate.ts'
import { RECORDED_MODES } from '../contracts/isolation.ts'
import { armName } from '../evidence/trial-id.ts'
import { writeWhole } from '../files/write-whole.ts'
import { ConfigError } from '../input/errors.ts'
import { jsonFault } from '../input/json-fault.ts'
import { mappingOf } from '../input/mapping-schema.ts'
import { readUserText } from '../input/user-files.ts'
import { violations } from '../input/validate.ts'

const MAX_BYTES = 128 * 1024 * 1024

const text = { type: 'string' }
const listOf = (items: object): object => ({ type: 'array', minItems: 1, items })
const reward = { type: 'number', minimum: 0, maximum: 1, expected: 'a reward from 0 to 1' }
const amount = { type: 'number', minimum: 0, expected: 'a number, 0 or more' }
const byName = (values: object): object => ({ type: 'object', additionalProperties: values })
const figures = listOf({ ...amount, type: ['number', 'null'] })
const spending = mappingOf(Object.fromEntries(MEASURES.map((measure) => [measure, figures])))
const recording = mappingOf({
  file: { ...text, pattern: '^[^/]+$', expected: "the name of a file in the baseline's folder" },
  sha256: { ...text, pattern: '^[0-9a-f]{64}$', expected: 'a SHA-256 in hex' },
})
const baselineSchema = mappingOf(
  {
    isolation: { enum: RECORDED_MODES },
    arms: listOf(
      mappingOf(
        {
          agent: text,
          treatment: text,
          agent_digest: text,
          treatment_digest: text,
          settings: { type: 'object' },
        },
        {
          files: byName(text),
          calls: amount,
          served: byName(listOf(text)),
          rates: listOf(amount),
          tokens: listOf(amount),
        },
      ),
    ),
    tasks: listOf(
      mappingOf(
        {
          id: text,
          rewards: { type: 'object', additionalProperties: listOf(reward) },
          digest: text,
          verifier_digest: text,
        },
        { spending: byName(spending) },
      ),
    ),
  },
  { digest_version: { type: 'integer', minimum: 1 }, recording },
)

/** Null if there is no such file. */
export function readBaseline(file: string): Baseline | null {
  if (!existsSync(file)) return null
  const source = readUserText(file, MAX_BYTES)
  let baseline: Baseline
  let fault: string | undefined
  let place: Place = {}
  try {
    baseline = JSON.parse(source)
    fault = faultOf(baseline)
    if (!fault) return baseline
  } catch (error) {
    const { message, line, column } = jsonFault(source, error)
    fault = message
    place = { line, column }
  }
  throw new ConfigError({
    file,
    ...place,
    message: `is no usable baseline: ${fault}. Record it with --update-baseline or -u.`,
  })
}

/** A baseline that is about to be recorded may be in any state, such as a merge conflict, but must be no other file. */
export function requireReplaceable(file: string): void {
  if (!existsSync(file) || /aec\.baseline\/|^<{7} |^[\s{}]*$/.test(readUserText(file, MAX_BYTES))) return
  throw new ConfigError({
    file,
    message: 'is not a baseline, so it is not overwritten. Remove it, or name another file.',
  })
}

/** One line for each arm and each task, so that a diff shows which have changed. */
export function writeBaseline(
  file: string,
  { schema, digest_version, isolation, recording, arms, tasks }: Baseline,
): void {
  const lines = (items: object[]): string => `[\n${items.map((item) => `    ${JSON.stringify(item)}`).join(',\n')}\n  ]`
  const version = digest_version === undefined ? '' : `  "digest_version": ${digest_version},\n`
  const recorded = recording ? `  "recording": ${JSON.stringify(recording)},\n` : ''
  const source = `{\n  "schema": "${schema}",\n${version}  "isolation": "${isolation}",\n${recorded}  "arms": ${lines(arms)},\n  "tasks": ${lines(tasks)}\n}\n`
  // Watch mode would take a rewrite for a change, and run again.
  if (existsSync(file) && readFileSync(file, 'utf8') === source) return
  mkdirSync(dirname(file), { recursive: true })
  writeWhole(file, source)
}

function faultOf(baseline: Baseline): string | undefined {
  if (baseline?.schema !== BASELINE_SCHEMA)
    return `it has the format "${baseline?.schema}", and this release reads "${BASELINE_SCHEMA}"`
  const [violation] = violations(baselineSchema, baseline)
  if (violation) return violation.message
  const seen = new Set<string>()
  for (const { id, rewards } of baseline.tasks) {
    if (seen.has(id)) return `the task "${id}" is listed twice`
    seen.add(id)
    const absent = baseline.arms.map(armName).find((arm) => !rewards[arm])
    if (absent) return `the task "${id}" has no rewards for ${absent}`
  }
  return undefined
}
