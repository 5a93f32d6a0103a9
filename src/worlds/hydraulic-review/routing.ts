import { sumOf } from '../../analysis/rewards.ts'
import type { Payload, Scenario } from './profile.ts'

const GRAVITY = 9.81
const MAX_PASSES = 60
const LEVEL_PRECISION = 1e-10

type Pipe = Payload['network']['pipes'][number]

/** One time step of a storm. Storage and level are those at its end. */
export interface RoutedStep {
  time: number
  inflow: number
  orifice: number
  weir: number
  /** Through the orifice and the weir, and so through the pipes. */
  outflow: number
  spill: number
  storage: number
  level: number
  converged: boolean
}

/** The rational method: each catchment's peak flow. */
export function catchmentPeaks({ catchments }: Payload, scenario: Scenario): number[] {
  const intensity = scenario.rainfall_intensity_mm_h * scenario.climate_factor
  return catchments.map(({ runoff_coefficient, area_ha }) => (runoff_coefficient * intensity * area_ha) / 360)
}

/** Routes a triangular storm through the basin, one explicit step at a time. */
export function route(
  payload: Payload,
  scenario: Scenario,
): { start: { storage: number; level: number }; steps: RoutedStep[] } {
  const { storm_duration_s: duration, time_step_s: dt } = scenario
  const { bottom_elevation_m: bottom, bottom_area_m2: floor, ...basin } = payload.basin
  const height = basin.crest_elevation_m - bottom
  const flare = (basin.top_area_m2 - floor) / height
  const volume = (depth: number): number => floor * depth + 0.5 * flare * depth ** 2
  const levelOf = (stored: number): number =>
    bottom + (flare === 0 ? stored / floor : (2 * stored) / (floor + Math.sqrt(floor ** 2 + 2 * flare * stored)))
  const peak = sumOf(catchmentPeaks(payload, scenario))
  const backwater = gradeLineAbove(payload.network.pipes, payload.network.tailwater_elevation_m)

  let storage = volume(basin.initial_depth_m)
  const start = { storage, level: levelOf(storage) }
  const steps = Array.from({ length: duration / dt }, (_, step): RoutedStep => {
    const middle = step * dt + dt / 2
    const inflow = peak * (Math.min(middle, duration - middle) / (duration / 2))
    const { orifice, weir, converged } = couple(payload, backwater, levelOf(storage))
    // The outlets cannot pass more than the basin holds.
    const outflow = Math.min(orifice + weir, inflow + storage / dt)
    const scale = outflow < orifice + weir ? outflow / (orifice + weir) : 1
    const filled = storage + (inflow - outflow) * dt
    const spill = Math.max(0, filled - volume(height)) / dt
    storage = Math.min(volume(height), Math.max(0, filled))
    const flows = { inflow, orifice: orifice * scale, weir: weir * scale, outflow, spill }
    return { time: (step + 1) * dt, ...flows, storage, level: levelOf(storage), converged }
  })
  return { start, steps }
}

/** Gives the grade line, for any flow, at the upstream end of these pipes, which run on to the tailwater. */
export function gradeLineAbove(pipes: Pipe[], tailwater: number): (flow: number) => number {
  const upwards = pipes
    .toReversed()
    .map((pipe) => ({ pipe, area: areaOf(pipe), radius: (pipe.diameter_m / 4) ** (2 / 3) }))
  return (flow) => {
    let level = tailwater
    for (const { pipe, area, radius } of upwards) {
      const velocity = flow / area
      const friction = ((velocity * pipe.mannings_n) / radius) ** 2 * pipe.length_m
      level = level + friction + (pipe.minor_loss_coefficient * velocity ** 2) / (2 * GRAVITY)
    }
    return level
  }
}

export function capacityOf(pipe: Pipe): number {
  return (areaOf(pipe) * (pipe.diameter_m / 4) ** (2 / 3) * Math.sqrt(pipe.slope_m_per_m)) / pipe.mannings_n
}

export function areaOf({ diameter_m }: { diameter_m: number }): number {
  return (Math.PI * diameter_m ** 2) / 4
}

/** The outlets' flows depend on the level behind them, which depends on those flows. Strong backwater may not settle. */
function couple(
  { outlet, network }: Payload,
  backwater: (flow: number) => number,
  level: number,
): { orifice: number; weir: number; converged: boolean } {
  const { orifice: hole, emergency_weir: sill } = outlet
  let downstream = network.tailwater_elevation_m
  const headOver = (elevation: number): number => Math.max(0, level - Math.max(downstream, elevation))
  for (let pass = 1; ; pass++) {
    const orifice =
      hole.discharge_coefficient * areaOf(hole) * Math.sqrt(2 * GRAVITY * headOver(hole.centre_elevation_m))
    const weir =
      (2 / 3) *
      sill.discharge_coefficient *
      Math.sqrt(2 * GRAVITY) *
      sill.length_m *
      headOver(sill.crest_elevation_m) ** 1.5
    const next = backwater(orifice + weir)
    const converged = Math.abs(next - downstream) <= LEVEL_PRECISION
    if (converged || pass === MAX_PASSES) return { orifice, weir, converged }
    downstream = (downstream + next) / 2
  }
}
