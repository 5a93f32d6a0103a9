import type { JsonObject } from '../../contracts/json.ts'
import { count, countOrNone, mapping, seconds, text } from '../../contracts/schema-parts.ts'
import { refinementOptions } from '../refinement/index.ts'

export const primeOptions = {
  mode: { enum: ['json', 'acp'] },
  kernel_python: text,
  max_depth: countOrNone,
  thinking: text,
  autonomous: {
    type: ['boolean', 'object'],
    expected: 'true, false or a mapping',
    additionalProperties: false,
    properties: {
      gate: { type: ['string', 'array'], items: text, minLength: 1, expected: 'a command, or a list of commands' },
      gate_retries: count,
      gate_timeout: seconds,
      max_continuations: count,
      max_turns: count,
      max_tokens: count,
      timeout: seconds,
    },
  },
  providers: { ...mapping, additionalProperties: mapping },
  settings: mapping,
  ...refinementOptions,
}

/** Prime's flags for `options.autonomous`. Each key has a flag of its own name, which takes milliseconds for a time. */
export function autonomousFlags(autonomous: unknown): string[] {
  if (!autonomous) return []
  const flags = Object.entries(autonomous as JsonObject).flatMap(([key, value]) => {
    const flag = `--autonomous-${key.replaceAll('_', '-')}`
    if (key.endsWith('timeout')) return [`${flag}-ms`, String(Math.ceil(Number(value) * 1000))]
    return [value].flat().flatMap((item) => [flag, String(item)])
  })
  return ['--autonomous', ...flags]
}
