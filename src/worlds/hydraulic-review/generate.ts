import type { Random } from '../../contracts/world.ts'
import baseline from './baseline.json' with { type: 'json' }
import { calculate } from './engine.ts'
import type { HydraulicProfile, Payload, Scenario } from './profile.ts'

type Change = (payload: Payload) => void

// The baseline's values and the four revisions are aec-bench's (MIT).
const VARIANTS: Record<string, Change> = {
  major_idf_revision: (payload) => Object.assign(scenarioAt(payload, 1), { rainfall_intensity_mm_h: 120 }),
  administrative_no_op: () => {},
  outlet_geometry_revision: ({ outlet }) => Object.assign(outlet.orifice, { diameter_m: 0.52 }),
  tailwater_revision: ({ network }) => Object.assign(network, { tailwater_elevation_m: 41 }),
}

export const profiles: Record<string, HydraulicProfile> = Object.fromEntries(
  Object.entries(VARIANTS).map(([id, change]) => [
    id,
    { profile_id: id, revision_id: id, baseline, revised: changed(baseline, change) },
  ]),
)

/** Varies the inputs, the revision and the ids, so that no answer carries over from one seed to another. */
export function generate(random: Random, seed: number): HydraulicProfile {
  const vary = (value: number, spread: number): number => hundredths(value * random.real(1 - spread, 1 + spread))
  const shift = (value: number): number => hundredths(value * (1 + random.pick([-1, 1]) * random.real(0.08, 0.25)))
  const rain = (payload: Payload, index: number, draw: (value: number) => number): void => {
    const scenario = scenarioAt(payload, index)
    scenario.rainfall_intensity_mm_h = draw(scenario.rainfall_intensity_mm_h)
  }
  const site: Change = (payload) => {
    const { orifice, emergency_weir: weir } = payload.outlet
    for (const index of [0, 1]) rain(payload, index, (value) => vary(value, 0.2))
    orifice.diameter_m = vary(orifice.diameter_m, 0.2)
    weir.length_m = vary(weir.length_m, 0.2)
    payload.network.tailwater_elevation_m = hundredths(random.real(40.3, 40.8))
  }
  // They take turns by seed, so that a few seeds cover every pattern of reuse.
  const revisions: Change[] = [
    () => {},
    (payload) => rain(payload, 1, shift),
    ({ outlet }) => Object.assign(outlet.orifice, { diameter_m: shift(outlet.orifice.diameter_m) }),
    (payload) => rain(payload, 0, shift),
    ({ network }) => Object.assign(network, { tailwater_elevation_m: hundredths(random.real(40.85, 41)) }),
    ({ catchments }) => Object.assign(random.pick(catchments), { area_ha: hundredths(random.real(3.7, 4.2)) }),
  ]
  for (;;) {
    const drawn = changed(baseline, site)
    const revised = changed(drawn, revisions[seed % revisions.length] as Change)
    if (!converges(drawn) || !converges(revised)) continue
    return {
      profile_id: `basin-${random.id()}`,
      revision_id: `revision_${random.id()}`,
      first_action_number: random.integer(100_000, 899_999),
      baseline: drawn,
      revised,
    }
  }
}

function changed(payload: Payload, change: Change): Payload {
  const copy = structuredClone(payload)
  change(copy)
  return copy
}

function converges(payload: Payload): boolean {
  return payload.scenarios.every((scenario) => calculate(payload, scenario).detention.criteria.outlet_convergence)
}

function hundredths(value: number): number {
  return Math.round(value * 100) / 100
}

function scenarioAt({ scenarios }: Payload, index: number): Scenario {
  return scenarios[index] as Scenario
}
