import { mkdtempSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { TrialMeter } from '../../src/trial/meter.ts'
import dam from '../../src/worlds/dam-seepage/world.ts'
import { Actor } from '../../src/worlds/endpoint/actor.ts'
import { PROTOCOL } from '../../src/worlds/endpoint/protocol.ts'
import { openEndpoint } from '../../src/worlds/endpoint/server.ts'
import { Play } from '../../src/worlds/play.ts'

export const CHECK = 'check-measurement-system'

export async function serve({ world = dam, actions = undefined } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'endpoint-'))
  const path = join(folder, 's')
  const play = new Play(world, Object.values(world.profiles)[0])
  const meter = new TrialMeter({ actions }, { signal: new AbortController().signal, budget: { exhausted: false } })
  const seen = { charged: [], faults: [], log: '' }
  const actor = new Actor(play, meter, {
    action: (_, { code }) => seen.charged.push(code),
    fault: (message) => seen.faults.push(message),
  })
  const endpoint = await openEndpoint(path, (request) => actor.serve(request), { write: (line) => (seen.log += line) })
  onTestFinished(async () => {
    meter.close()
    await endpoint.close()
    rmSync(folder, { recursive: true })
  })
  const envelope = (request, more) =>
    `${JSON.stringify({ protocol: PROTOCOL, transport_request_id: 't1', capability: endpoint.token, request, ...more })}\n`
  const raw = async (bytes) => JSON.parse(await text(connect(path).end(bytes)))
  const ask = (request) => raw(envelope(request))
  let count = 0
  const invocation = (action_name, more) => ({
    operation: 'invoke',
    request_id: `r${++count}`,
    decision_id: actor.decisionId,
    action_name,
    arguments: {},
    ...more,
  })
  const env = { AEC_BENCH_WORLD_ACTOR_SOCKET: path, AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN: endpoint.token }
  const invoke = (name, more) => ask(invocation(name, more))
  return { path, play, meter, seen, endpoint, env, envelope, raw, ask, invocation, invoke }
}
