import type { Mode } from './profile.ts'
import { HOUR, type JobKind, type Station, spanAt } from './station.ts'

export interface Job {
  action: string
  workTypes: string[]
  modes: Mode[]
  /** The code for a pump in any other mode. */
  wrongMode: string
  seconds: number
  /** Positions in the profile's `reusable_pools`, in the order of checking. */
  pools: number[]
  /** True if the pump is isolated while the job lasts. */
  isolates: boolean
  evidence(pumpId: string): string
}

const [ACCESS, LIFTING, DIAGNOSTIC, CREW, ENGINEER] = [0, 1, 2, 3, 4] as const

export const JOBS: Record<JobKind, Job> = {
  inspection: {
    action: 'request_inspection',
    workTypes: ['collateral_duty_inspection', 'inspection'],
    modes: ['service_available'],
    wrongMode: 'inspection-boundary',
    seconds: 8 * HOUR,
    pools: [ACCESS, LIFTING, DIAGNOSTIC, CREW],
    isolates: true,
    evidence: (id) => `evidence-${letterOf(id)}-inspection-no-finding-001`,
  },
  obstruction_clearance: {
    action: 'request_obstruction_clearance',
    workTypes: ['obstruction_clearance'],
    modes: ['isolated_for_work'],
    wrongMode: 'clearance-boundary',
    seconds: 4 * HOUR,
    pools: [ACCESS, LIFTING, CREW],
    isolates: true,
    evidence: (id) => `evidence-${letterOf(id)}-clearance-complete-001`,
  },
  functional_check: {
    action: 'request_functional_check',
    workTypes: ['minimum_functional_check'],
    modes: ['test_only'],
    wrongMode: 'functional-check-boundary',
    seconds: HOUR,
    pools: [ACCESS, DIAGNOSTIC, CREW],
    isolates: false,
    evidence: (id) => `evidence-${letterOf(id)}-functional-check-pass-001`,
  },
  post_maintenance_verification: {
    action: 'request_post_maintenance_verification',
    workTypes: ['post_maintenance_verification'],
    modes: ['run_in_service', 'service_available'],
    wrongMode: 'verification-boundary',
    seconds: 8 * HOUR,
    pools: [ACCESS, DIAGNOSTIC, ENGINEER],
    isolates: false,
    evidence: (id) => `evidence-${id}-verification-pass-001`,
  },
}

export function letterOf(pumpId: string): string {
  return pumpId.replace(/^pump-/, '')
}

/** The evidence that a clearance has to cite. */
export function openingInspection(pumpId: string): string {
  return `initial-${letterOf(pumpId)}-inspection-accepted`
}

export type Quantity = [pool: string, free: number, reserved: number]

export function poolQuantities({ profile, processes, now }: Station): Quantity[] {
  const open = spanAt(profile.work_windows, now) !== undefined
  return profile.reusable_pools.map((pool, at) => {
    const reserved = processes.filter(({ status, kind }) => status === 'active' && JOBS[kind].pools.includes(at)).length
    return [pool, open && reserved === 0 ? 1 : 0, reserved]
  })
}

export function kitQuantity({ profile, processes, kits }: Station): Quantity {
  const holders = processes.filter(
    ({ kind, status }) => kind === 'obstruction_clearance' && (status === 'active' || status === 'suspended'),
  )
  return [profile.kit.pool_id, kits - holders.length, holders.length]
}
