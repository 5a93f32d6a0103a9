import type { Random } from '../../contracts/world.ts'
import { CONDITIONS, type DamProfile, type Reading, WORLD_ID } from './profile.ts'

/** They take turns by seed, calm and alarming in alternation, so that any run of seeds is balanced. */
const KINDS = ['bad-instrument', 'quiet', 'run-of-alerts', 'spikes', 'visual-alert', 'harmless-appearance'] as const
type Kind = (typeof KINDS)[number]

/** All that is visible at the start is drawn in the same way for every kind, so only looking tells them apart. */
export function generate(random: Random, seed: number): DamProfile {
  const kind = KINDS[seed % KINDS.length] as Kind
  const count = random.integer(4, 7)
  const run = random.integer(2, 3)
  const appearances = CONDITIONS.filter((condition) => condition !== 'clear')
  const harmless = random.pick(appearances)
  const alerts = appearances.filter((condition) => condition !== harmless && random.integer(0, 3) > 0)
  if (alerts.length === 0) alerts.push(random.pick(appearances.filter((condition) => condition !== harmless)))

  const high = highReadings(kind, count, run, random)
  const readings = drawReadings(count, high, random)
  if (kind === 'visual-alert') random.pick(readings).downstream_condition = random.pick(alerts)
  if (kind === 'harmless-appearance') random.pick(readings).downstream_condition = harmless
  return {
    task_world_id: WORLD_ID,
    profile_id: `site-${random.id()}`,
    monitoring_point_id: `SEEP-WEIR-${random.integer(10, 99)}`,
    objective:
      'Decide whether this record needs an engineering review or can stay on routine surveillance. A run of alert ' +
      'flows, a listed downstream condition or an unreliable instrument each calls for a review.',
    baseline_note: 'The site is invented. Its expected and alert flows are no guide to any real dam.',
    required_consecutive_alert_readings: run,
    visual_alert_conditions: alerts,
    instrument_condition: kind === 'bad-instrument' ? 'unreliable' : 'serviceable',
    readings,
  }
}

/** Which readings reach the alert flow. The first, which is shown for nothing, never does. */
function highReadings(kind: Kind, count: number, run: number, random: Random): number[] {
  const span = (from: number, length: number): number[] => Array.from({ length }, (_, index) => from + index)
  if (kind === 'run-of-alerts') return span(random.integer(1, count - run), run)
  if (kind !== 'spikes') return []
  const gap = random.integer(2, count - 2)
  const before = Math.min(run - 1, gap - 1)
  return [...span(gap - before, before), ...span(gap + 1, Math.min(run - 1, count - gap - 1))]
}

function drawReadings(count: number, high: number[], random: Random): Reading[] {
  const tenth = (value: number): number => Math.round(value * 10) / 10
  const hours = random.pick([4, 6, 8, 12])
  const level = random.real(60, 240)
  const flow = random.real(10, 60)
  const margin = random.real(1.25, 1.5)
  return Array.from({ length: count }, (_, index) => {
    const expected = flow * random.real(0.95, 1.1)
    const alert = expected * margin
    const measured = high.includes(index) ? alert * random.real(1.02, 1.2) : random.real(expected * 0.9, alert * 0.97)
    return {
      elapsed_hours: index * hours,
      reservoir_level_m: tenth(level + random.real(-0.6, 0.6)),
      recent_rainfall_mm: tenth(Math.max(0, random.real(-12, 12))),
      expected_flow_l_min: tenth(expected),
      alert_flow_l_min: tenth(alert),
      measured_flow_l_min: tenth(measured),
      downstream_condition: 'clear',
    }
  })
}
