// Corners that no recorded trace reaches. Each expectation is what aec-bench does.
import { expect, test } from 'vitest'
import { profiles } from '../../src/worlds/hydraulic-review/generate.ts'
import hydraulic from '../../src/worlds/hydraulic-review/world.ts'
import { profileFaults } from '../../src/worlds/load-profile.ts'
import { Play } from '../../src/worlds/play.ts'
import { RS1 } from '../../src/worlds/pump-station/generate.ts'
import { plan } from '../../src/worlds/pump-station/planner.ts'
import pump from '../../src/worlds/pump-station/world.ts'

const act = (play, action, args = {}) => play.step({ action, arguments: { reason: 'plan', ...args } })

test('a peak cannot start a second pump at the second when a functional check ends', () => {
  const peak = RS1.start_seconds + 5 * 3600
  const play = new Play(pump, {
    ...RS1,
    pumps: RS1.pumps.map((each) => (each.pump_id === 'pump-a' ? { ...each, mode: 'service_available' } : each)),
    service: [
      { start: RS1.start_seconds, end: peak, required_scu: 1 },
      { start: peak, end: RS1.horizon_seconds, required_scu: 2 },
    ],
  })
  act(play, 'request_duty_assignment', { ordered_pump_ids: ['pump-c', 'pump-a'] })
  act(play, 'request_obstruction_clearance', {
    pump_id: 'pump-b',
    backlog_item_id: 'backlog-b-clearance-001',
    inspection_evidence_id: 'initial-b-inspection-accepted',
  })
  act(play, 'continue_operation')
  act(play, 'request_functional_check', { pump_id: 'pump-b', backlog_item_id: 'backlog-wg-03-pump-b-1' })
  expect(act(play, 'continue_operation').code).toBe('coupled-state')

  const [reassign, runOn] = plan(play.state).calls
  expect([play.step(reassign).accepted, play.step(runOn).accepted]).toEqual([true, true])
  expect(play.observe()).toMatchObject({ calendar_seconds: peak, test_running_pump_ids: [] })
})

test.each([
  ['common_boundary', { authority_id: '', boundary_kind: 'power', available: true }, 'common-boundary-authority'],
  ['process_outcome', { authority_id: 'a', process_id: 'p', outcome: ' ', evidence_id: 'e' }, 'process-outcome'],
])('blank text in %s gets the code of its rule', (control, args, code) => {
  expect(new Play(pump, RS1).step({ control, arguments: args }).code).toBe(code)
})

test('a word that a search repeats counts each time', () => {
  const documents = ['seal', 'valve'].map((word) => ({ ...RS1.documents[0], version_id: word, text: word }))
  const play = new Play(pump, { ...RS1, documents })
  const found = (query) => play.step({ action: 'search_evidence', arguments: { query, limit: 1 } }).result.documents
  expect(found('seal valve')).toMatchObject([{ version_id: 'seal' }])
  expect(found('seal valve valve')).toMatchObject([{ version_id: 'valve' }])
})

test('a catchment may have no runoff', () => {
  const profile = structuredClone(profiles.major_idf_revision)
  profile.revised.catchments[0].runoff_coefficient = 0
  expect(profileFaults(hydraulic, profile)).toEqual([])
})
