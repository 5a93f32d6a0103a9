import type { WorldChart } from '../../contracts/world.ts'
import { defineWorld } from '../define-world.ts'
import { generate } from './generate.ts'
import { checkProfile, type DamProfile, profileSchema, type Reading, WORLD_ID } from './profile.ts'
import spikes from './profiles/extra-isolated-spikes.json' with { type: 'json' }
import newSeep from './profiles/extra-passing-new-seep.json' with { type: 'json' }
import steady from './profiles/extra-steady.json' with { type: 'json' }
import threeInARow from './profiles/extra-three-in-a-row.json' with { type: 'json' }
import unreliable from './profiles/extra-unreliable-instrument.json' with { type: 'json' }
import rising from './profiles/synthetic-rising-seepage.json' with { type: 'json' }
import { actions, type DamState, evaluate, observe, policy } from './rules.ts'

const instruction = `You watch the seepage weir of an embankment dam. Uncover its scheduled flow readings and make field \
checks, then give one of two answers: escalate for an engineering review, or continue routine surveillance.

A review is needed if any one of these holds at any of the scheduled readings, whether or not you have seen it:
- the measured flow is at or above the alert flow for required_consecutive_alert_readings readings in a row;
- the downstream area shows one of the visual_alert_conditions;
- the instrument is unreliable.

The answer counts only if your evidence supports it. To escalate, you must have uncovered one of those three findings. \
To continue routine surveillance, you must have taken every scheduled reading, checked the instrument, and inspected \
the downstream area at the last reading. Only the newest reading can be inspected, and there is no going back.`

// The values of synthetic-rising-seepage are aec-bench's (MIT).
const profiles = [rising, steady, spikes, threeInARow, newSeep, unreliable]

export default defineWorld<DamProfile, DamState>({
  name: 'dam-seepage',
  id: WORLD_ID,
  instruction,
  profiles: Object.fromEntries(profiles.map((profile) => [profile.profile_id, profile])),
  generate,
  profileSchema,
  checkProfile,
  init: (profile) => ({ profile, index: 0, checked: false, inspected: [], response: null }),
  observe,
  actions,
  terminated: ({ response }) => response && 'assessment-submitted',
  // No action takes arguments, so they are refused even before the name is looked up.
  refusalCode: (usual, call) => (Object.keys(call.arguments ?? {}).length > 0 ? 'actor-action-arguments' : usual),
  evaluate,
  policy,
  chart,
  narrate,
})

function narrate(before: DamState, { profile, index, checked, inspected }: DamState): string {
  const { elapsed_hours, measured_flow_l_min, expected_flow_l_min, alert_flow_l_min, downstream_condition } = profile
    .readings[index] as Reading
  if (checked !== before.checked) return `The instrument is ${profile.instrument_condition}.`
  if (inspected !== before.inspected)
    return `At ${elapsed_hours} hours the downstream area shows: ${downstream_condition}.`
  if (index === before.index) return ''
  return `At ${elapsed_hours} hours the flow is ${measured_flow_l_min} L/min (expected ${expected_flow_l_min}, alert at ${alert_flow_l_min}).`
}

function chart({ profile: { readings }, index, inspected, response }: DamState): WorldChart {
  const flow = (key: keyof Reading & `${string}_l_min`): [number, number][] =>
    readings.map((reading) => [reading.elapsed_hours, reading[key]])
  const marks = readings.flatMap(({ elapsed_hours: x, downstream_condition: condition }, at) => [
    ...(condition === 'clear' ? [] : [{ x, label: `${condition} (${inspected.includes(at) ? 'seen' : 'not seen'})` }]),
    ...(at === index ? [{ x, label: response ?? 'no answer' }] : []),
  ])
  return {
    title: 'Seepage flow',
    x_label: 'hours',
    y_label: 'L/min',
    series: [
      { name: 'measured', points: flow('measured_flow_l_min') },
      { name: 'expected', points: flow('expected_flow_l_min') },
      { name: 'alert', points: flow('alert_flow_l_min'), threshold: true },
    ],
    marks,
  }
}
