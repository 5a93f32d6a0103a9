// What an action costs. Every figure comes from real trials, with their evidence, and no model.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { trialFolder } from '../dist/src/evidence/trial-id.js'
import { runExperiment } from '../dist/src/index.js'

/** Times each round trip up to the end of the reply's line. The bare socket comes first, and warms the client up. */
const CLIENT = `
import { execFileSync } from 'node:child_process'
import { connect } from 'node:net'
const [action_name, args, bare, node] = process.argv.slice(2)
const { AEC_BENCH_WORLD_ACTOR_SOCKET: socket, AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN: capability } = process.env
const ask = (request, path = socket) => new Promise((resolve, reject) => {
  let text = ''
  connect(path).on('data', (chunk) => (text += chunk).endsWith('\\n') && resolve(JSON.parse(text))).on('error', reject)
    .write(JSON.stringify({ protocol: 'aec-bench/world-actor/1', transport_request_id: 't', capability, request }) + '\\n')
})
async function time(count, run) {
  const times = []
  while (times.length < count) {
    const started = performance.now()
    await run(times.length)
    times.push(performance.now() - started)
  }
  return times
}
const bareTimes = await time(1000, () => ask({}, bare))
let seen
await time(300, async () => (seen = (await ask({ operation: 'observe' })).result))
const actions = await time(1000, async (n) => {
  const request = { operation: 'invoke', request_id: 'r' + n, decision_id: seen.decision_id, action_name, arguments: JSON.parse(args) }
  seen = (await ask(request)).result.next_observation
})
console.log(JSON.stringify({
  actions,
  bare: bareTimes,
  command: await time(10, () => execFileSync('aec-world', ['observe'])),
  node: await time(10, () => execFileSync(node, ['-e', '0'])),
}))`

const cwd = mkdtempSync(join(tmpdir(), 'bench-'))
const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] as number
const ms = (value: number): string => `${value.toFixed(value < 10 ? 2 : 0)} ms`
const ratio = (a: number, b: number): string => `${(a / b).toFixed(a / b < 10 ? 2 : 0)}×`

async function timeActions(world: string, action: string, args: object): Promise<void> {
  const command = [
    process.execPath,
    './client.mjs',
    action,
    JSON.stringify(args),
    join(cwd, 'bare.sock'),
    process.execPath,
  ]
  const agents = { client: { harness: 'command', command } }
  // Outside a sandbox, so that the client can also reach the bare socket.
  const suite = { name: 'actions', tasks: [{ world }], agents, limits: { actions: 1000 } }
  const { folder, records } = await runExperiment({ ...suite, isolation: 'development_same_user' }, { cwd })
  const log = join(trialFolder(folder, records[0]?.trial_id as string), 'logs/stdout.log')
  const times = JSON.parse(readFileSync(log, 'utf8'))
  const [all, bare] = [median(times.actions), median(times.bare)]
  const [first, last] = [median(times.actions.slice(0, 100)), median(times.actions.slice(-100))]
  console.log(`${world}, ${action}: median ${ms(all)}, ${ratio(all, bare)} a bare socket's ${ms(bare)}`)
  console.log(`  the last 100 of 1,000 cost ${ratio(last, first)} the first 100`)
  if (world !== 'dam-seepage') return
  const [started, node] = [median(times.command), median(times.node)]
  console.log(`  aec-world observe: ${ms(started)}, ${ratio(started, node)} an empty Node program's ${ms(node)}`)
}

const bare = createServer((socket) => socket.once('data', () => socket.end('{}\n'))).listen(join(cwd, 'bare.sock'))
try {
  writeFileSync(join(cwd, 'client.mjs'), CLIENT)
  // A dam has too few readings for 1,000 applied actions, so all but the first of these are rejections.
  await timeActions('dam-seepage', 'check-measurement-system', {})
  await timeActions('pump-station', 'request_duty_assignment', { reason: 'r', ordered_pump_ids: ['pump-c', 'pump-a'] })
  const operation = { operation_id: 'hydrology.design-10yr', visible_source_id: 'source:baseline', reason: 'r' }
  await timeActions('hydraulic-review', 'execute_operation', operation)
} finally {
  bare.close()
  rmSync(cwd, { recursive: true })
}
