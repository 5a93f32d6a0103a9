import { COMPETENT_REWARD, type Random } from '../../contracts/world.ts'
import { plan } from './planner.ts'
import type { PumpProfile, Span } from './profile.ts'
import rs1 from './rs1.json' with { type: 'json' }
import { HOUR, init } from './station.ts'

// The values of both fixed profiles are aec-bench's (MIT).
export const RS1 = rs1 as PumpProfile
export const RS2: PumpProfile = {
  ...RS1,
  id: 'pump-station-rs2',
  work_windows: [
    { start: 21_600, end: 61_200 },
    { start: 108_000, end: 144_000 },
    { start: 165_600, end: 226_800 },
  ],
}

/** Draws timetables until one can be completed with all the service met and little lateness. */
export function generate(random: Random): PumpProfile {
  for (;;) {
    const profile = draw(random)
    if (!profile) continue
    const { outcome } = plan(init(profile))
    if (outcome.unserved_seconds === 0 && outcome.score >= COMPETENT_REWARD) return profile
  }
}

function draw(random: Random): PumpProfile | null {
  const hours = (low: number, high: number): number => random.integer(low, high) * HOUR
  const spanFrom = (start: number, low: number, high: number): Span => ({ start, end: start + hours(low, high) })
  const start = RS1.start_seconds
  const first = spanFrom(start, 6, 14)
  const second = spanFrom(first.end + hours(4, 14), 9, 17)
  const third = spanFrom(second.end + hours(4, 14), 9, 17)
  const peak = spanFrom(start + hours(6, 24), 6, 12)
  if (peak.end >= third.end) return null
  const segments = [{ start, end: peak.start }, peak, { start: peak.end, end: third.end }]
  return {
    ...RS1,
    id: `station-${random.id()}`,
    horizon_seconds: third.end,
    service: RS1.service.map((segment, index) => ({ ...segment, ...segments[index] })),
    baseline: RS1.baseline.map((segment, index) => ({ ...segment, ...segments[index] })),
    work_windows: [first, second, third],
    wake_times: [2, 8, 16].map((after) => peak.end + after * HOUR),
    backlog: RS1.backlog.map((item) => ({
      ...item,
      // Timetables alone are too alike: a transcript from one seed would still do part of the work on another.
      item_id: item.item_id.replace(/\d+$/, String(random.integer(100, 999))),
      ...(item.due_runtime_limit_seconds === null
        ? { due_calendar_seconds: start + hours(5, 36) }
        : { due_calendar_seconds: start + hours(9, 36), due_runtime_limit_seconds: HOUR + hours(4, 12) }),
    })),
    documents: RS1.documents.map((document) =>
      document.available_at > start ? { ...document, available_at: peak.end + 2 * HOUR } : document,
    ),
  }
}
