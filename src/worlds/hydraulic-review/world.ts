import type { JsonObject } from '../../contracts/json.ts'
import type { ChartSeries, StepOutcome, WorldChart } from '../../contracts/world.ts'
import { defineWorld } from '../define-world.ts'
import { shape, text } from '../schemas.ts'
import { round } from './engine.ts'
import { evaluate } from './evaluate.ts'
import { listFiles, readFile } from './files.ts'
import { generate, profiles } from './generate.ts'
import { activeCheckpoint, CHECKPOINTS, init, payloadOf, type Review } from './lifecycle.ts'
import { catalogueOf, LIFECYCLE_ID, observe } from './observe.ts'
import { execute } from './operations.ts'
import { policy } from './policy.ts'
import { checkProfile, type HydraulicProfile, profileSchema } from './profile.ts'
import { route } from './routing.ts'
import { keysOf } from './submissions.ts'
import { instructionOf } from './wording.ts'

export default defineWorld<HydraulicProfile, Review>({
  name: 'hydraulic-review',
  id: LIFECYCLE_ID,
  instruction: (review) => instructionOf(activeCheckpoint(review)),
  profiles,
  generate,
  profileSchema,
  checkProfile,
  init,
  observe,
  actions: {
    list_files: {
      description: 'List a folder of the review. The default is its root.',
      schema: shape({}, { path: { type: 'string', expected: 'text' } }),
      step: listFiles,
    },
    read_file: { description: 'Read a file of the review.', schema: shape({ path: text }), step: readFile },
    execute_operation: {
      description: 'Have the host run an operation of the catalogue, or reuse its result if that is still current.',
      schema: shape({ operation_id: text, visible_source_id: text, reason: text }),
      step: execute,
    },
    submit_checkpoint: {
      description: "Hand in this checkpoint's submission. It is final, and is the last action of the session.",
      schema: shape({ submission: { type: 'object', expected: 'an object' } }),
      step: submit,
    },
  },
  freshWorkspace: true,
  terminated: ({ submitted }) => (submitted.length === CHECKPOINTS.length ? 'lifecycle-complete' : null),
  refusalCode: (usual) => (usual === 'world-finished' ? 'lifecycle-rejected' : 'request-invalid'),
  evaluate,
  policy,
  chart,
})

function submit(review: Review, { submission }: { submission: JsonObject }): StepOutcome<Review> {
  const { id } = activeCheckpoint(review)
  const keys = keysOf(id)
  const exact = Object.keys(submission).length === keys.length && keys.every((key) => Object.hasOwn(submission, key))
  if (submission.checkpoint_id !== id || !exact) {
    const message = `checkpoint_id must be "${id}", and the keys exactly: ${keys.join(', ')}.`
    return { rejected: 'lifecycle-rejected', message }
  }
  const submitted = [...review.submitted, { submission, catalogue: catalogueOf(review) }]
  const state = { ...review, submitted, budget: CHECKPOINTS[submitted.length]?.budget ?? 0 }
  return { state, result: { status: 'accepted', checkpoint_id: id }, endsSession: true }
}

function chart(review: Review): WorldChart {
  const payload = payloadOf(review)
  const series = payload.scenarios.flatMap((scenario) => {
    const { steps } = route(payload, scenario)
    return (['inflow', 'outflow'] as const).map(
      (flow): ChartSeries => ({
        name: `${scenario.scenario_id} ${flow}`,
        points: steps.map((step) => [round(step.time / 60), round(step[flow])]),
      }),
    )
  })
  const minutes = (payload.scenarios[0]?.storm_duration_s ?? 0) / 60
  const points = [0, minutes].map((x): [number, number] => [x, payload.criteria.maximum_design_release_m3_s])
  return {
    title: `Hydrographs for the ${review.revised ? 'revised' : 'baseline'} inputs`,
    x_label: 'minutes',
    y_label: 'm³/s',
    series: [...series, { name: 'design release limit', points, threshold: true }],
  }
}
