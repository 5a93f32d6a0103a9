import { RECORDED_MODES } from '../contracts/isolation.ts'
import { mappingOf } from '../input/mapping-schema.ts'

// What readers of a run take for granted. Other fields are only passed on, and a later release may add some.

const text = { type: 'string' }
const mapping = { type: 'object' }
const list = { type: 'array' }

export const MANIFEST_SHAPE: object = mappingOf({
  run_id: text,
  status: text,
  started_at: text,
  suites: listOf({
    name: text,
    config: mapping,
    isolation: { enum: RECORDED_MODES },
    repetitions: { type: 'integer', minimum: 1 },
    arms: listOf({ agent: text, treatment: text }),
    tasks: listOf({ id: text, trial_digests: list }),
    selection: { type: ['array', 'null'] },
    skipped: list,
    gate: { type: ['object', 'null'] },
  }),
})

export const RECORD_SHAPE: object = mappingOf({
  trial_id: text,
  task: mapping,
  agent: mapping,
  treatment: mappingOf({ skills: list }),
  isolation: mapping,
  outcome: mapping,
  sessions: list,
  evaluation: mapping,
  usage: mapping,
  timing: mapping,
  artefacts: listOf({ path: text }),
})

function listOf(properties: object): object {
  return { type: 'array', items: mappingOf(properties) }
}
