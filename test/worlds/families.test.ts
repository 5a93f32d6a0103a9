import { describe, expect, test } from 'vitest'
import { digestOf } from '../../src/files/digest.ts'
import { BUILT_IN_WORLDS } from '../../src/worlds/built-in.ts'
import dam from '../../src/worlds/dam-seepage/world.ts'
import { catalogueOf } from '../../src/worlds/endpoint/actor.ts'
import hydraulic from '../../src/worlds/hydraulic-review/world.ts'
import { judge } from '../../src/worlds/judge.ts'
import { profileFaults } from '../../src/worlds/load-profile.ts'
import { Play } from '../../src/worlds/play.ts'
import pump from '../../src/worlds/pump-station/world.ts'
import { mean, playBlind, playPolicy, seeded } from './players.ts'

const transcript = (play) => play.moves.map(({ call }) => call)
const families = [dam, pump, hydraulic].map((world) => {
  const profiles = seeded(world, world === dam ? 200 : 100)
  return { name: world.name, world, profiles, plays: profiles.map((profile) => playPolicy(world, profile)) }
})

describe.each(families)('$name', ({ world, profiles, plays }) => {
  test('draws distinct, valid profiles whose first view holds no seed', () => {
    expect(new Set(profiles.map(digestOf)).size).toBe(profiles.length)
    for (const profile of profiles) {
      expect(profileFaults(world, profile)).toEqual([])
      expect(JSON.stringify(new Play(world, profile).observe())).not.toMatch(/seed/i)
    }
  })

  test('oracle finishes every seed, and noop scores 0', () => {
    const rewards = plays.map((play) => world.evaluate(play.state).reward)
    expect(Math.min(...rewards)).toBeGreaterThanOrEqual(world === pump ? 0.9 : 1)
    expect(plays.every((play) => play.termination)).toBe(true)
    expect(Math.max(...profiles.map((profile) => judge(new Play(world, profile)).reward))).toBe(0)
  })

  test('has raised its version if its wording, seeds or scores have changed', () => {
    const sample = plays.slice(0, 6).map((play) => {
      const fresh = new Play(world, play.profile)
      return [play.profile, fresh.instruction, fresh.observe(), play.instruction, world.evaluate(play.state)]
    })
    const { version } = BUILT_IN_WORLDS.get(world.name)
    expect(`${version}:${digestOf([catalogueOf(world), sample]).slice(0, 12)}`).toBe(FINGERPRINTS[world.name])
  })
})

const FINGERPRINTS = {
  'dam-seepage': '1:6fae6a345ed9',
  'pump-station': '2:5d3b9fe7d93e',
  'hydraulic-review': '2:3e2e7600fd6a',
}

test('no dam policy that ignores its observations beats 0.6', () => {
  const { profiles } = families[0]
  const [check, inspect, record] = [
    'check-measurement-system',
    'inspect-downstream-area',
    'record-confirmation-reading',
  ]
  // More evidence never lowers a score, so this is the best of all blind sequences, whichever answer ends it.
  const uncover = [check, ...Array(8).fill([inspect, record]).flat()]
  const score = (actions) =>
    mean(
      profiles.map((profile) =>
        playBlind(
          dam,
          profile,
          actions.map((action) => ({ action })),
        ),
      ),
    )
  expect(score([...uncover, 'escalate-for-engineering-review'])).toBe(0.5)
  expect(score([...uncover, 'continue-routine-surveillance'])).toBe(0.5)
  expect(score([record, record, record, 'escalate-for-engineering-review'])).toBeLessThan(0.2)
})

test.each(families.slice(1))('a memorised transcript of $name averages at most 0.3', ({ world, profiles, plays }) => {
  const named = playPolicy(world, Object.values(world.profiles)[0])
  for (const memorised of world === pump ? [named, plays[0], plays[1]] : [named]) {
    const rewards = profiles.map((profile) => playBlind(world, profile, transcript(memorised)))
    expect(mean(rewards)).toBeLessThanOrEqual(0.3)
    expect(playBlind(world, memorised.profile, transcript(memorised))).toBeGreaterThan(0.9)
  }
})

test('the blind loop averages at most 0.3 on the pump station, even if it is told the ids', () => {
  const call = (action, args) => ({ action, arguments: { reason: 'blind', ...args } })
  const assign = (...ordered_pump_ids) => call('request_duty_assignment', { ordered_pump_ids })
  const work = (action, pump_id, backlog_item_id, more) => call(action, { pump_id, backlog_item_id, ...more })
  const loop = ({ backlog: [a, b] }) => [
    assign('pump-c'),
    work('request_post_maintenance_verification', 'pump-a', a.item_id),
    work('request_obstruction_clearance', 'pump-b', b.item_id, {
      inspection_evidence_id: 'initial-b-inspection-accepted',
    }),
    work('request_functional_check', 'pump-b', 'backlog-wg-03-pump-b-1'),
    call('request_provisional_return', {
      pump_id: 'pump-b',
      functional_check_evidence_id: 'evidence-b-functional-check-pass-001',
    }),
    work('request_post_maintenance_verification', 'pump-b', 'backlog-wg-04-pump-b-1'),
    assign('pump-a'),
    work('request_inspection', 'pump-c', 'backlog-wg-07-pump-c-1'),
    assign('pump-c', 'pump-a'),
    call('continue_operation'),
  ]
  const calls = (profile) => Array(30).fill(loop(profile)).flat()
  const blind = mean(families[1].profiles.map((profile) => playBlind(pump, profile, calls(profile))))
  expect(blind).toBeLessThanOrEqual(0.3)
  const rs1 = pump.profiles['pump-station-rs1']
  // It is the action limit that stops it.
  expect(playBlind({ ...pump, limits: {} }, rs1, calls(rs1))).toBeGreaterThan(0.9)
})

test('the blind loop averages at most 0.3 on the hydraulic review, even if it is told the revision', () => {
  const { profiles } = families[2]
  // Every operation in order, then each checkpoint's submission, with the ids and outcomes of a review that it knows.
  const loop = (known, { revision_id }) =>
    Array(3)
      .fill(transcript(playPolicy(hydraulic, { ...known, revision_id })))
      .flat()
  const known = hydraulic.profiles.major_idf_revision
  expect(mean(profiles.map((profile) => playBlind(hydraulic, profile, loop(known, profile))))).toBeLessThanOrEqual(0.3)
  expect(playBlind(hydraulic, known, loop(known, known))).toBe(1)
})
