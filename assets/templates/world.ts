import { defineWorld } from 'vitest-aec'

type Profile = { length: number; leakAfter: number }
type State = Profile & { readings: { at: number; pressure: 'normal' | 'low' }[]; dug: number | null }

const GAUGES = 6
const position = {
  type: 'object',
  properties: { at: { type: 'integer', minimum: 1 } },
  required: ['at'],
  additionalProperties: false,
}

// A world is a pure state machine. Its state, its rules and its scoring stay with the host.
export default defineWorld<Profile, State>({
  name: 'NAME',
  instruction: `A water main leaks at one joint, and its pressure is low from there on. Read up to ${GAUGES} joints, then dig once.`,
  generate: (random) => ({ length: 64, leakAfter: random.integer(0, 63) }),
  init: (profile) => ({ ...profile, readings: [], dug: null }),
  // All that the agent may see.
  observe: ({ length, readings }) => ({ joints: length, readings }),
  actions: {
    read: {
      description: 'Read the pressure at a joint.',
      schema: position,
      step: (state, { at }: { at: number }) => {
        if (state.readings.length === GAUGES) return { rejected: 'no-readings-left', message: 'It is time to dig.' }
        const pressure = at > state.leakAfter ? 'low' : 'normal'
        return { state: { ...state, readings: [...state.readings, { at, pressure }] } }
      },
    },
    dig: {
      description: 'Dig at a joint. This ends the task.',
      schema: position,
      step: (state, { at }: { at: number }) => ({ state: { ...state, dug: at } }),
    },
  },
  terminated: ({ dug }) => (dug === null ? null : 'dug'),
  evaluate: ({ dug, leakAfter }) => ({ reward: dug === leakAfter + 1 ? 1 : 0 }),
  // What the oracle plays: a search by halves.
  policy: ({ length, readings }) => {
    const low = Math.max(0, ...readings.filter(({ pressure }) => pressure === 'normal').map(({ at }) => at))
    const high = Math.min(length, ...readings.filter(({ pressure }) => pressure === 'low').map(({ at }) => at))
    return high - low > 1
      ? { action: 'read', arguments: { at: (low + high) >> 1 } }
      : { action: 'dig', arguments: { at: high } }
  },
})
