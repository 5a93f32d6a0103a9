import type { Harness } from '../contracts/harness.ts'
import { MODEL_COMPLETIONS } from '../contracts/record.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { mappingOf } from '../input/mapping-schema.ts'
import { violations } from '../input/validate.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'

const text = { type: 'string' }
const optionalText = { type: ['string', 'null'] }
const optionalNumber = { type: ['number', 'null'] }
const paths = { type: 'array', items: { ...text, pattern: '^/', expected: 'an absolute path' } }
const orNull = (schema: object): object => ({ ...schema, type: ['object', 'null'] })

const INSTALLATION = mappingOf({
  command: { type: 'array', items: text },
  version: optionalText,
  programs: paths,
  files: paths,
})

const SESSION_FIELDS = {
  finalText: optionalText,
  completion: { enum: [...MODEL_COMPLETIONS, null] },
  providerError: orNull(mappingOf({ status: optionalNumber, message: text })),
  exitCode: optionalNumber,
  sessions: {
    type: 'array',
    items: mappingOf({
      id: text,
      parent_session_id: optionalText,
      parent_tool_call_id: optionalText,
      duration_seconds: optionalNumber,
      usage: { type: ['object', 'null'] },
      end: optionalText,
    }),
  },
}
// A fault that is returned and not thrown would otherwise be scored.
const SESSION_END = mappingOf(SESSION_FIELDS, {
  model: optionalText,
  invalid: { not: {}, expected: 'left out: throw an InvalidTrial' },
})

/** A user's harness, held to its contract: no compiler need have seen it. Every fault names its file. */
export function checkedHarness(harness: Harness, file: string): Harness {
  return {
    ...harness,
    async preflight(agent) {
      try {
        const installation = await harness.preflight(agent)
        const message = faultIn(installation, INSTALLATION, '"preflight" must return an Installation')
        if (message) throw new ConfigError({ file, message })
        return installation
      } catch (error) {
        if (error instanceof ConfigError) throw error
        throw new ConfigError({ file, message: `"preflight" failed: ${messageOf(error)}` })
      }
    },
    async act(...given) {
      const end = await harness.act(...given)
      const message = faultIn(end, SESSION_END, '"act" must return a SessionEnd')
      if (message) throw new InvalidTrial('harness_failed', `${file}: ${message}`)
      return end
    },
  }
}

function faultIn(result: unknown, schema: object, rule: string): string | null {
  const faults = violations(schema, result, 5).map(({ message }) => message.replace('the top level', 'it'))
  return faults.length > 0 ? `${rule}: ${faults.join('; ')}` : null
}
