import type { WorldChart } from '../../contracts/world.ts'
import { defineWorld } from '../define-world.ts'
import { actions } from './actions.ts'
import { isComplete } from './backlog.ts'
import { runOut } from './clock.ts'
import { controls, readyReview } from './controls.ts'
import { evaluate } from './evaluate.ts'
import { generate, RS1, RS2 } from './generate.ts'
import { instruction } from './instruction.ts'
import { observe } from './observe.ts'
import { plan } from './planner.ts'
import { checkProfile, type PumpProfile, profileSchema } from './profile.ts'
import { HOUR, type Interval, init, requiredNow, type Station } from './station.ts'

export default defineWorld<PumpProfile, Station>({
  name: 'pump-station',
  id: 'wastewater-pump-station-stewardship.v1',
  instruction,
  profiles: { [RS1.id]: RS1, [RS2.id]: RS2 },
  generate,
  profileSchema,
  checkProfile,
  init,
  observe,
  actions,
  controls,
  dueControl: (station) => (readyReview(station) ? { control: 'host_continuation' } : null),
  terminated: (station) => (isComplete(station) ? 'declared-terminal-state' : null),
  // The pumps still run once the work is done, so a replayed list of steps may go on.
  refusalCode: (usual) => (usual === 'world-finished' ? null : usual),
  evaluate,
  policy: (station) => (readyReview(station) ? null : plan(station).calls),
  chart,
  narrate,
  limits: { actions: 60 },
})

function narrate(before: Station, after: Station): string {
  const words = (name: string): string => name.replaceAll('_', ' ')
  const jobs = after.processes.filter(({ status }, index) => status !== before.processes[index]?.status)
  const pumps = after.pumps.filter(({ mode }, index) => mode !== before.pumps[index]?.mode)
  const facts = [
    ...jobs.map(({ kind, target_id, status }) => `the ${words(kind)} of ${target_id} is ${status}`),
    ...pumps.map(({ pump_id, mode }) => `${pump_id} is now ${words(mode)}`),
    `${after.service.length} of ${requiredNow(after)} required pumps in service`,
  ]
  return `At ${Number((after.now / HOUR).toFixed(2))} hours: ${facts.join('; ')}.`
}

/** Drawn to the horizon, as it is scored. */
function chart(station: Station): WorldChart {
  const { intervals } = runOut(station)
  const steps = (value: (interval: Interval) => number): [number, number][] => [
    ...intervals.map((interval): [number, number] => [interval.start / HOUR, value(interval)]),
    ...intervals.slice(-1).map((interval): [number, number] => [interval.end / HOUR, value(interval)]),
  ]
  const spans: NonNullable<WorldChart['spans']> = []
  const add = (lane: string, label: string, start: number, end: number): void => {
    const before = spans.findLast((span) => span.lane === lane)
    if (before?.label === label && before.to === start / HOUR) before.to = end / HOUR
    else spans.push({ lane, label, from: start / HOUR, to: end / HOUR })
  }
  for (const { start, end } of station.profile.work_windows) add('work windows', 'open', start, end)
  for (const { pump_id } of station.pumps) {
    for (const { start, end, service } of intervals) if (service.includes(pump_id)) add(pump_id, 'on duty', start, end)
  }
  for (const { start, end, job } of intervals) {
    if (job) add('crew', `${job.kind.replaceAll('_', ' ')} of ${job.pump_id}`, start, end)
  }
  return {
    title: 'Pump duty and work',
    x_label: 'hours',
    y_label: 'pumps',
    series: [
      { name: 'in service', points: steps(({ service }) => service.length), stepped: true },
      { name: 'required', points: steps(({ required }) => required), stepped: true, threshold: true },
    ],
    spans,
    marks: [{ x: station.now / HOUR, label: isComplete(station) ? 'complete' : 'stopped' }],
  }
}
