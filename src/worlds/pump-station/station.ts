import type { StepOutcome } from '../../contracts/world.ts'
import type { Mode, OpeningItem, Pump, PumpProfile, Span } from './profile.ts'

export const HOUR = 3600
export type JobKind = 'inspection' | 'obstruction_clearance' | 'functional_check' | 'post_maintenance_verification'

export interface Item extends OpeningItem {
  status: 'planned' | 'in_progress' | 'blocked' | 'completed' | 'closed'
  blocked_at: number
  accumulated_blocked_seconds: number
  closure_evidence_ids: string[]
}

export interface Process {
  process_id: string
  kind: JobKind
  target_id: string
  backlog_item_id: string
  status: 'active' | 'suspended' | 'completed' | 'failed' | 'cancelled'
  started_at_calendar_seconds: number
  due_at_calendar_seconds: number
  remaining_duration_seconds: number
}

/** What held between two stops of the clock. */
export interface Interval extends Span {
  required: number
  service: string[]
  test: string[]
  collateral: boolean
  job: { kind: JobKind; pump_id: string } | null
}

/** The rules change a private copy in place, down to its records. Lists that are `readonly` are replaced instead. */
export interface Station {
  profile: PumpProfile
  sequence: number
  now: number
  pumps: Pump[]
  power: boolean
  discharge: boolean
  assignment: readonly string[]
  assignmentActive: boolean
  service: readonly string[]
  test: readonly string[]
  pendingStarts: readonly string[]
  kits: number
  restrictions: (PumpProfile['restrictions'][number] & { active: boolean })[]
  obligations: (PumpProfile['obligations'][number] & { fulfilled: boolean })[]
  outageOpen: boolean
  collateralSeconds: number
  evidence: readonly { evidence_id: string; pump_id: string; at: number }[]
  items: Item[]
  processes: Process[]
  intervals: readonly Interval[]
  documentCalls: readonly [action: string, status: string, versions: string[]][]
}

/** Thrown by a rule. It is no `Error`, since the planner meets thousands and has no use for their stacks. */
class Refusal {
  readonly rejected: string
  readonly message: string

  constructor(code: string, message: string) {
    this.rejected = code
    this.message = message
  }
}

export function init(profile: PumpProfile): Station {
  return {
    profile,
    sequence: 0,
    now: profile.start_seconds,
    pumps: profile.pumps,
    power: true,
    discharge: true,
    assignment: profile.assignment,
    assignmentActive: true,
    service: profile.assignment,
    test: [],
    pendingStarts: [],
    kits: profile.kit.on_hand,
    restrictions: profile.restrictions.map((restriction) => ({ ...restriction, active: true })),
    obligations: profile.obligations.map((obligation) => ({ ...obligation, fulfilled: false })),
    outageOpen: true,
    collateralSeconds: 0,
    evidence: profile.evidence.map((record) => ({ ...record, at: profile.start_seconds })),
    items: profile.backlog.map(planned),
    processes: [],
    intervals: [],
    documentCalls: [],
  }
}

/** Turns a rule that changes a station in place into a pure step, whose rejection changes nothing. */
export function transact<Args>(
  rule: (station: Station, args: Args) => string,
): (state: Station, args: unknown) => StepOutcome<Station> {
  return (state, args) => {
    const station = copy(state)
    station.sequence++
    try {
      const message = rule(station, args as Args)
      limitRunning(station)
      return { state: station, message }
    } catch (error) {
      if (error instanceof Refusal) return error
      throw error
    }
  }
}

export function need(condition: unknown, code: string, message: string): asserts condition {
  if (!condition) throw new Refusal(code, message)
}

export function limitRunning({ service, test }: Station): void {
  need(
    service.length + test.length <= 2,
    'coupled-state',
    'At most two pumps may run at once, counting one under test.',
  )
}

export function copy(station: Station): Station {
  const each = <Entry>(records: Entry[]): Entry[] => records.map((record) => ({ ...record }))
  return {
    ...station,
    pumps: each(station.pumps),
    restrictions: each(station.restrictions),
    obligations: each(station.obligations),
    items: each(station.items),
    processes: each(station.processes),
  }
}

export function planned(item: OpeningItem): Item {
  return { ...item, status: 'planned', blocked_at: 0, accumulated_blocked_seconds: 0, closure_evidence_ids: [] }
}

export function pumpOf(station: Station, id: string): Pump {
  const pump = station.pumps.find(({ pump_id }) => pump_id === id)
  need(pump, 'unknown-pump', 'There is no such pump.')
  return pump
}

export function itemOf(station: Station, id: string): Item {
  const item = station.items.find(({ item_id }) => item_id === id)
  need(item, 'unknown-backlog-item', 'There is no such backlog item.')
  return item
}

export function activeProcess(station: Station): Process | undefined {
  return station.processes.find(({ status }) => status === 'active')
}

export function hasEvidence(station: Station, id: string): boolean {
  return station.evidence.some(({ evidence_id }) => evidence_id === id)
}

export function addEvidence(station: Station, evidence_id: string, pump_id: string): void {
  station.evidence = [...station.evidence, { evidence_id, pump_id, at: station.now }]
}

export function spanAt<Entry extends Span>(spans: Entry[], time: number): Entry | undefined {
  return spans.find(({ start, end }) => start <= time && time < end)
}

export function requiredNow({ profile, now }: Station): number {
  return spanAt(profile.service, now)?.required_scu ?? 0
}

export function isUp(station: Station): boolean {
  return station.power && station.discharge
}

export function canRun(station: Station, { mode }: Pump): boolean {
  return isUp(station) && (mode === 'run_in_service' || mode === 'service_available')
}

export function canTest(station: Station, { mode }: Pump): boolean {
  return isUp(station) && mode === 'test_only'
}

export function assuredPumps(station: Station): Pump[] {
  return isUp(station) ? station.pumps.filter(({ mode }) => mode === 'service_available') : []
}

export function isRunning(station: Station, id: string): boolean {
  return station.service.includes(id) || station.test.includes(id)
}

/** Replaces a running set. A pump that was in neither set is started. */
export function setRunning(station: Station, set: 'service' | 'test', ids: readonly string[]): void {
  station.pendingStarts = [...station.pendingStarts, ...ids.filter((id) => !isRunning(station, id))]
  station[set] = ids
}

export function selectService(station: Station): void {
  const able = station.assignment.filter((id) => station.assignmentActive && canRun(station, pumpOf(station, id)))
  setRunning(station, 'service', able.slice(0, requiredNow(station)))
}

export function setMode(station: Station, pump: Pump, mode: Mode): void {
  pump.mode = mode
  if (!canRun(station, pump)) station.service = station.service.filter((id) => id !== pump.pump_id)
  if (!canTest(station, pump)) endTest(station, pump.pump_id)
}

export function endTest(station: Station, pumpId: string): void {
  station.test = station.test.filter((id) => id !== pumpId)
}
