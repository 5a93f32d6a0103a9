import type { ProfileFault } from '../../contracts/world.ts'
import { aboveZero, atLeastZero, listOf, number, oneOf, shape, text, whole } from '../schemas.ts'
import type baseline from './baseline.json'

export const SCENARIOS = ['design-10yr', 'major-100yr'] as const
const MAX_TIME_STEPS = 10_000
const MAX_PIPES = 32

/** One complete set of inputs. */
export type Payload = typeof baseline
export type Scenario = Payload['scenarios'][number]

export interface HydraulicProfile {
  profile_id: string
  revision_id: string
  baseline: Payload
  revised: Payload
  /** The number in the first action id. Default: 1. */
  first_action_number?: number
}

const coefficient = { ...aboveZero, maximum: 1, expected: 'a number above 0, and at most 1' }
const share = { ...atLeastZero, maximum: 1, expected: 'a number from 0 to 1' }
const seconds = { ...whole, minimum: 1, expected: 'whole seconds, 1 or more' }

const payload = shape({
  catchments: listOf(shape({ catchment_id: text, area_ha: aboveZero, runoff_coefficient: share }), 1, 100),
  scenarios: listOf(
    shape({
      scenario_id: oneOf(...SCENARIOS),
      role: oneOf('design', 'major'),
      rainfall_intensity_mm_h: aboveZero,
      climate_factor: aboveZero,
      storm_duration_s: seconds,
      time_step_s: seconds,
    }),
    2,
    2,
  ),
  basin: shape({
    basin_id: text,
    bottom_elevation_m: number,
    crest_elevation_m: number,
    bottom_area_m2: aboveZero,
    top_area_m2: aboveZero,
    initial_depth_m: atLeastZero,
  }),
  outlet: shape({
    orifice: shape({
      outlet_id: text,
      diameter_m: aboveZero,
      discharge_coefficient: coefficient,
      centre_elevation_m: number,
    }),
    emergency_weir: shape({
      outlet_id: text,
      crest_elevation_m: number,
      length_m: aboveZero,
      discharge_coefficient: coefficient,
    }),
  }),
  network: shape({
    pits: listOf(shape({ node_id: text, rim_elevation_m: number }), 1, MAX_PIPES),
    pipes: listOf(
      shape({
        pipe_id: text,
        upstream_node_id: text,
        downstream_node_id: text,
        diameter_m: aboveZero,
        length_m: aboveZero,
        slope_m_per_m: aboveZero,
        mannings_n: aboveZero,
        minor_loss_coefficient: atLeastZero,
      }),
      1,
      MAX_PIPES,
    ),
    tailwater_node_id: text,
    tailwater_elevation_m: number,
  }),
  criteria: shape({
    maximum_design_release_m3_s: atLeastZero,
    minimum_major_weir_flow_m3_s: atLeastZero,
    maximum_pipe_velocity_m_s: atLeastZero,
    minimum_hgl_clearance_m: atLeastZero,
    minimum_freeboard_m: atLeastZero,
    maximum_continuity_error_m3: atLeastZero,
    flow_tolerance_m3_s: atLeastZero,
    level_tolerance_m: atLeastZero,
    velocity_tolerance_m_s: atLeastZero,
  }),
})

export const profileSchema: object = shape(
  {
    profile_id: text,
    revision_id: {
      type: 'string',
      pattern: '^(?!baseline$)[a-z0-9_]+$',
      expected: 'lower-case letters, digits and "_", and not "baseline"',
    },
    baseline: payload,
    revised: payload,
  },
  { first_action_number: { ...whole, maximum: 999_999, expected: 'a whole number from 0 to 999999' } },
)

export function checkProfile(profile: HydraulicProfile): ProfileFault[] {
  return (['baseline', 'revised'] as const).flatMap((key) =>
    checkPayload(profile[key]).map(([message, ...path]) => ({ path: [key, ...path], message })),
  )
}

function checkPayload({ scenarios, basin, network }: Payload): [message: string, ...path: (string | number)[]][] {
  const faults: ReturnType<typeof checkPayload> = []
  for (const [index, { scenario_id, role, storm_duration_s, time_step_s }] of scenarios.entries()) {
    const steps = storm_duration_s / time_step_s
    if (scenario_id !== SCENARIOS[index] || !scenario_id.startsWith(role)) {
      faults.push([`must be ${SCENARIOS[index]}, in the role that its name begins with`, 'scenarios', index])
    }
    if (!Number.isInteger(steps) || steps > MAX_TIME_STEPS) {
      faults.push([
        `must divide the storm into at most ${MAX_TIME_STEPS} whole steps`,
        'scenarios',
        index,
        'time_step_s',
      ])
    }
  }
  const height = basin.crest_elevation_m - basin.bottom_elevation_m
  if (height <= 0) faults.push(['must be above the bottom', 'basin', 'crest_elevation_m'])
  else if (basin.initial_depth_m > height) faults.push(['must not be above the crest', 'basin', 'initial_depth_m'])
  if (basin.top_area_m2 < basin.bottom_area_m2)
    faults.push(['must be at least the bottom area', 'basin', 'top_area_m2'])
  const nodes = [...network.pipes.map((pipe) => pipe.upstream_node_id), network.tailwater_node_id]
  if (
    new Set(nodes).size < nodes.length ||
    network.pipes.some((pipe, at) => pipe.downstream_node_id !== nodes[at + 1])
  ) {
    faults.push(['must form one chain, in order, that ends at the tailwater node', 'network', 'pipes'])
  }
  for (const [index, { node_id }] of network.pits.entries()) {
    if (!nodes.includes(node_id)) faults.push(['must be a node of a pipe', 'network', 'pits', index, 'node_id'])
  }
  return faults
}
