import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import dam from '../../src/worlds/dam-seepage/world.ts'
import hydraulic from '../../src/worlds/hydraulic-review/world.ts'
import { judge } from '../../src/worlds/judge.ts'
import { Play } from '../../src/worlds/play.ts'
import pump from '../../src/worlds/pump-station/world.ts'
import { playPolicy, seeded } from './players.ts'

const settings = { seed: 45, numRuns: 25 }
const PUMPS = ['pump-a', 'pump-b', 'pump-c', 'pump-x']

/** For each world: calls that might make sense in a state, and the same state with other hidden facts. */
const cases = [
  {
    world: dam,
    calls: () => [
      ...Object.keys(dam.actions).map((action) => ({ action })),
      { action: 'drain', arguments: { all: 1 } },
    ],
    disguise: (state) => {
      const readings = state.profile.readings.map((reading, at) => ({
        ...reading,
        ...(at > state.index && { measured_flow_l_min: 999, alert_flow_l_min: 998 }),
        ...(!state.inspected.includes(at) && { downstream_condition: 'hidden' }),
      }))
      return {
        ...state,
        profile: { ...state.profile, readings, ...(!state.checked && { instrument_condition: 'hidden' }) },
      }
    },
  },
  {
    world: pump,
    calls: (state) => {
      const act = (action, args) => ({ action, arguments: { reason: 'walk', ...args } })
      const process_id = state.processes.at(-1)?.process_id ?? 'none'
      const fail = (authority_id) => ({
        authority_id,
        process_id,
        outcome: 'failed',
        evidence_id: `failed-${state.sequence}`,
      })
      const boundary = (available) => ({ authority_id: 'operations-controller', boundary_kind: 'power', available })
      return [
        ...Array(8).fill(act('continue_operation')),
        ...PUMPS.map((id) => act('request_duty_assignment', { ordered_pump_ids: [id] })),
        act('request_duty_assignment', { ordered_pump_ids: ['pump-c', 'pump-a'] }),
        ...state.items.flatMap(({ target_id: pump_id, item_id: backlog_item_id }) =>
          ['request_inspection', 'request_functional_check', 'request_post_maintenance_verification'].map((action) =>
            act(action, { pump_id, backlog_item_id }),
          ),
        ),
        ...['resume_process', 'cancel_process'].map((action) => act(action, { process_id })),
        { action: 'search_evidence', arguments: { query: 'pump', limit: 1 } },
        { control: 'host_continuation' },
        ...[false, true, true].map((available) => ({ control: 'common_boundary', arguments: boundary(available) })),
        ...['maintenance-controller', 'verification-engineer-01'].map((id) => ({
          control: 'process_outcome',
          arguments: fail(id),
        })),
      ]
    },
    disguise: (state) => ({
      ...state,
      profile: { ...state.profile, id: 'hidden', wake_times: [], wear: null, documents: [] },
      pumps: state.pumps.map((one) => ({ ...one, obstruction: 1, clearance_loss: 1 })),
      pendingStarts: ['hidden'],
      intervals: [],
    }),
    holds: ({ details }) => expect(Object.values(details.conservation).map(({ valid }) => valid)).not.toContain(false),
  },
  {
    world: hydraulic,
    calls: (state) => {
      const view = hydraulic.observe(state)
      const sources = [view.current_source.visible_source_id, 'source:baseline', 'latest']
      const ids = ['dredge', ...(view.operation_catalog?.operations.map(({ operation_id }) => operation_id) ?? [])]
      const junk = Object.fromEntries(view.required_submission_fields.map((key) => [key, null]))
      return [
        ...ids.flatMap((operation_id) =>
          sources.map((visible_source_id) => ({
            action: 'execute_operation',
            arguments: { operation_id, visible_source_id, reason: 'walk' },
          })),
        ),
        ...['.', 'inbox', '../x'].map((path) => ({ action: 'list_files', arguments: { path } })),
        ...[junk, { ...junk, checkpoint_id: view.checkpoint_id }].map((submission) => ({
          action: 'submit_checkpoint',
          arguments: { submission },
        })),
      ]
    },
    disguise: (state) => ({
      ...state,
      profile: {
        ...state.profile,
        profile_id: 'hidden',
        ...(!state.revised && { revised: null, revision_id: 'hidden' }),
      },
    }),
    // A refused operation is logged and takes an action id, and that is all.
    ignore: { log: null },
  },
]

describe.each(cases)('$world.name', ({ world, calls, disguise, holds, ignore }) => {
  const profiles = [Object.values(world.profiles)[0], ...seeded(world, 6)]
  /** A walk that mixes competent steps, which take it deep, with arbitrary ones. */
  const walks = (visit) =>
    fc.assert(
      fc.property(
        fc.constantFrom(...profiles),
        fc.array(fc.tuple(fc.boolean(), fc.nat()), { minLength: 5, maxLength: 45, size: 'max' }),
        (profile, choices) => {
          const play = new Play(world, profile)
          for (const [competent, choice] of choices) {
            const [best] = competent && !play.termination ? [world.policy(play.state) ?? []].flat() : []
            const options = calls(play.state)
            const before = structuredClone(play.state)
            const answer = play.step(best ?? options[choice % options.length])
            visit.step?.(play, before, answer)
          }
          visit.end?.(play)
        },
      ),
      settings,
    )

  test('a rejection changes nothing, and hidden state never reaches an observation', () => {
    const seen = { true: 0, false: 0 }
    walks({
      step: (play, before, { accepted }) => {
        seen[accepted]++
        if (!accepted) expect({ ...play.state, ...ignore }).toEqual({ ...before, ...ignore })
        expect(JSON.stringify(world.observe(disguise(play.state)))).toBe(JSON.stringify(play.observe()))
      },
    })
    expect(Math.min(seen.true, seen.false)).toBeGreaterThan(50)
  })

  test('a replay gives the same state and score, and the balances hold', () => {
    walks({
      end: (play) => {
        play.endSession()
        const again = new Play(world, structuredClone(play.profile))
        for (const { call } of JSON.parse(JSON.stringify(play.moves))) again.step(call)
        expect(again.state).toEqual(play.state)
        holds?.(judge(play))
        for (const { points } of world.chart(play.state).series) expect(points.flat().every(Number.isFinite)).toBe(true)
      },
    })
  })
})

test.each([
  ['duty', (state) => ({ collateralSeconds: state.collateralSeconds + 1 })],
  ['resources', () => ({ kits: 5 })],
  ['work', (state) => ({ items: state.items.slice(1) })],
  ['liabilities', () => ({ obligations: [] })],
])('a station that breaks the %s balance is caught', (name, change) => {
  const { state } = new Play(pump, pump.profiles['pump-station-rs1'])
  const { details } = pump.evaluate({ ...state, ...change(state) })
  expect(details.gates.errors).toEqual([`${name}-conservation`, 'terminal-stewardship'])
})

test('whatever one field of a hydraulic submission holds, the review is scored, and below 1', () => {
  const { state } = playPolicy(hydraulic, hydraulic.profiles.major_idf_revision)
  const pathsOf = (value, path = []) =>
    value && typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsOf(value[key], [...path, key])])
      : []
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom({ valueOf: 1 }, { toString: 1 }, 'constructor'))
  const paths = pathsOf(state.submitted).filter(
    (path) => path[1] === 'submission' && path.length > 2 && path[2] !== 'checkpoint_id',
  )
  fc.assert(
    fc.property(fc.constantFrom(...paths), odd, (path, value) => {
      const submitted = JSON.parse(JSON.stringify(state.submitted))
      const parent = path.slice(0, -1).reduce((item, key) => item[key], submitted)
      fc.pre(JSON.stringify(parent[path.at(-1)]) !== JSON.stringify(value))
      parent[path.at(-1)] = value
      expect(hydraulic.evaluate({ ...state, submitted }).reward).toBeLessThan(1)
    }),
    { ...settings, numRuns: 500 },
  )
})
