import { sumOf } from '../../analysis/rewards.ts'
import type { Payload, Scenario } from './profile.ts'
import { areaOf, capacityOf, catchmentPeaks, gradeLineAbove, type RoutedStep, route } from './routing.ts'

type Figures = Record<string, number>
export type Criteria = Record<string, boolean>

/** The rounded results of one scenario, grouped by the file that reports them. */
export interface Run {
  hydrology: {
    catchment_peak_flows_m3_s: Figures
    peak_total_inflow_m3_s: number
    hydrograph: { time_s: number; inflow_m3_s: number }[]
  }
  detention: {
    peak_orifice_flow_m3_s: number
    peak_weir_flow_m3_s: number
    peak_structured_outflow_m3_s: number
    peak_total_outflow_m3_s: number
    maximum_storage_m3: number
    maximum_water_surface_elevation_m: number
    minimum_freeboard_m: number
    criteria: Criteria
  }
  network: {
    maximum_node_hgl_m: Figures
    minimum_hgl_clearance_m: number
    maximum_pipe_velocity_m_s: Figures
    pipe_capacity_m3_s: Figures
    criteria: Criteria
  }
  peak_uncontrolled_spill_m3_s: number
  continuity_error_m3: number
  warnings: string[]
}

export function calculate(payload: Payload, scenario: Scenario): Run {
  const { start, steps } = route(payload, scenario)
  const limits = payload.criteria
  const most = (value: (step: RoutedStep) => number, least = 0): number => Math.max(least, ...steps.map(value))
  const total = (value: (step: RoutedStep) => number): number =>
    sumOf(steps.map((step) => value(step) * scenario.time_step_s))
  const level = most((step) => step.level, start.level)
  const outflow = most((step) => step.outflow)
  const [spill, weir] = [round(most((step) => step.spill)), round(most((step) => step.weir))]
  const freeboard = round(payload.basin.crest_elevation_m - level)
  const gained = total((step) => step.inflow) - total((step) => step.outflow + step.spill)
  const error = round(start.storage + gained - (steps.at(-1)?.storage ?? start.storage))
  const slack = limits.flow_tolerance_m3_s
  const criteria = {
    continuity: Math.abs(error) <= limits.maximum_continuity_error_m3,
    freeboard: freeboard + limits.level_tolerance_m >= limits.minimum_freeboard_m,
    outlet_convergence: steps.every((step) => step.converged),
    storage_capacity: spill <= slack,
    ...(scenario.role === 'design'
      ? {
          design_total_release: round(outflow) <= limits.maximum_design_release_m3_s + slack,
          emergency_weir_inactive: weir <= slack,
        }
      : { emergency_weir_activated: weir + slack >= limits.minimum_major_weir_flow_m3_s }),
  }
  const peaks = catchmentPeaks(payload, scenario)
  return {
    hydrology: {
      catchment_peak_flows_m3_s: figures(payload.catchments.map(({ catchment_id }, at) => [catchment_id, peaks[at]])),
      peak_total_inflow_m3_s: round(sumOf(peaks)),
      hydrograph: steps.map(({ time, inflow }) => ({ time_s: time, inflow_m3_s: round(inflow) })),
    },
    detention: {
      peak_orifice_flow_m3_s: round(most((step) => step.orifice)),
      peak_weir_flow_m3_s: weir,
      peak_structured_outflow_m3_s: round(outflow),
      peak_total_outflow_m3_s: round(most((step) => step.outflow + step.spill)),
      maximum_storage_m3: round(most((step) => step.storage, start.storage)),
      maximum_water_surface_elevation_m: round(level),
      minimum_freeboard_m: freeboard,
      criteria,
    },
    network: networkAtPeak(payload, outflow),
    peak_uncontrolled_spill_m3_s: spill,
    continuity_error_m3: error,
    warnings: [
      ...(criteria.outlet_convergence ? [] : ['outlet_iteration_not_converged']),
      ...(criteria.storage_capacity ? [] : ['uncontrolled_spill_occurred']),
    ],
  }
}

export function failedCriteria(...groups: Criteria[]): string[] {
  return groups.flatMap((criteria) => Object.keys(criteria).filter((id) => !criteria[id])).sort()
}

export function round(value: number): number {
  return Number(value.toFixed(6)) + 0
}

/** Velocities and grade lines rise with the flow, so their maxima are those at the peak. */
function networkAtPeak({ network, criteria: limits }: Payload, flow: number): Run['network'] {
  const lineAt = (at: number): number => gradeLineAbove(network.pipes.slice(at), network.tailwater_elevation_m)(flow)
  const levels = new Map(network.pipes.map((pipe, at) => [pipe.upstream_node_id, lineAt(at)]))
  levels.set(network.tailwater_node_id, network.tailwater_elevation_m)
  const clearances = network.pits.map((pit) => pit.rim_elevation_m - (levels.get(pit.node_id) as number))
  const clearance = round(Math.min(...clearances))
  const velocities = figures(network.pipes.map((pipe) => [pipe.pipe_id, flow / areaOf(pipe)]))
  const capacities = figures(network.pipes.map((pipe) => [pipe.pipe_id, capacityOf(pipe)]))
  const fastest = limits.maximum_pipe_velocity_m_s + limits.velocity_tolerance_m_s
  return {
    maximum_node_hgl_m: figures([...levels]),
    minimum_hgl_clearance_m: clearance,
    maximum_pipe_velocity_m_s: velocities,
    pipe_capacity_m3_s: capacities,
    criteria: {
      hgl_clearance: clearance + limits.level_tolerance_m >= limits.minimum_hgl_clearance_m,
      pipe_capacity: Object.values(capacities).every((most) => most + limits.flow_tolerance_m3_s >= round(flow)),
      pipe_velocity: Object.values(velocities).every((velocity) => velocity <= fastest),
    },
  }
}

function figures(entries: [string, number | undefined][]): Figures {
  return Object.fromEntries(entries.map(([id, value]) => [id, round(value as number)]))
}
