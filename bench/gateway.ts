// What the gateway adds to a call, and its memory under many streams. Run: npx jiti bench/gateway.ts
// With --trajectory it also writes the calls down, as it does for a `command` agent.
// The scripted provider and the agents are in a second process, so that the memory is the gateway's alone.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { request } from 'undici'
import type { AgentSettings } from '../dist/src/contracts/plan.js'
import { scratchRoot } from '../dist/src/environments/index.js'
import { Redactor } from '../dist/src/evidence/redactor.js'
import { TrialEvidence } from '../dist/src/evidence/trial-evidence.js'
import { removeTree } from '../dist/src/files/remove-tree.js'
import { pricerFor } from '../dist/src/gateway/prices.js'
import { type Upstream, upstreamOf } from '../dist/src/gateway/providers.js'
import { createGateway } from '../dist/src/gateway/server.js'
import { CallTrajectory } from '../dist/src/gateway/trajectory/index.js'
import { TrialMeter } from '../dist/src/trial/meter.js'

const [MODEL, TOKEN] = ['gpt-5.5', 'token-of-the-trial']
const [STREAMS, EVENTS, ROUNDS] = [200, 1500, 1001]
const usage = { prompt_tokens: 1000, completion_tokens: 50 }
const frame = (event: object): string => `data: ${JSON.stringify(event)}\n\n`
const WORDS = frame({ choices: [{ delta: { content: 'word '.repeat(200) } }] })

await (process.send ? load() : measure())

async function measure(): Promise<void> {
  const child = fork(process.argv[1] as string, { execArgv: ['--import', 'jiti/register'] })
  const [base_url] = await once(child, 'message')
  process.env.OPENAI_API_KEY = 'made-up-key'
  const agent = { model: `openai/${MODEL}`, base_url, gateway: true, secrets: [] as string[] }
  const upstream = upstreamOf(agent as AgentSettings) as Upstream
  const meter = new TrialMeter({}, { signal: new AbortController().signal, budget: { exhausted: false, spend() {} } })
  const folder = `${scratchRoot()}/gateway`
  const evidence = new TrialEvidence(folder, new Redactor([TOKEN]))
  const log = evidence.log('gateway.jsonl')
  const allowed = { models: [MODEL], sideModels: [], hostedTools: [] }
  const pricer = await pricerFor(upstream)
  const gateway = createGateway({ caller: 'agent', upstream, token: TOKEN, ...allowed, pricer, meter, log })
  if (process.argv.includes('--trajectory')) gateway.traffic.trajectory = new CallTrajectory(evidence, 'session', '')
  child.send(`http://${await gateway.listen()}/v1`)
  await once(child, 'message')

  setFlagsFromString('--expose-gc')
  const collect: () => void = runInNewContext('gc')
  const samples: string[] = []
  const sample = (): void => {
    collect()
    const { heapUsed, external, rss } = process.memoryUsage()
    samples.push(`${((heapUsed + external) / 2 ** 20).toFixed(0)} (${(rss / 2 ** 20).toFixed(0)})`)
  }
  const before = meter.usage.model_calls ?? 0
  sample()
  const timer = setInterval(sample, 2000)
  await once(child, 'exit')
  clearInterval(timer)
  console.log(`  counted: ${(meter.usage.model_calls ?? 0) - before} calls, complete: ${meter.usage.complete}`)
  console.log(`  live (and resident) MiB, before and then every 2 s: ${samples.join(', ')}`)
  await gateway.close()
  removeTree(folder)
}

async function load(): Promise<void> {
  const server = createServer(async (incoming, response) => {
    await once(incoming.resume(), 'end')
    const events = Number(incoming.headers['x-events'])
    if (!events)
      return void response
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ choices: [{ message: { content: 'word '.repeat(194) } }], usage }))
    response.setHeader('content-type', 'text/event-stream')
    for (let sent = 0; sent < events; sent++) {
      if (!response.write(WORDS)) await once(response, 'drain')
      if (events === EVENTS) await sleep(10)
    }
    response.end(`${frame({ choices: [], usage })}data: [DONE]\n\n`)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const direct = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`
  process.send?.(direct)
  const [through] = await once(process, 'message')

  console.log(`One call at a time (median of ${ROUNDS}):`)
  for (const [kilobytes, events] of [
    [4, 0],
    [4, 20],
    [100, 0],
  ] as const) {
    const times: [number[], number[]] = [[], []]
    for (let round = 0; round < 2 * ROUNDS; round++) {
      const started = performance.now()
      await call(round % 2 ? through : direct, kilobytes, events)
      times[round % 2]?.push(performance.now() - started)
    }
    const [alone = 0, both = 0] = times.map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1] ?? 0)
    const kind = events ? `${events} events` : 'a whole reply'
    console.log(`  ${kilobytes} kB, ${kind}: ${alone.toFixed(2)} ms direct, ${(both - alone).toFixed(2)} ms added`)
  }
  process.send?.('streams')
  await sleep(500)
  const sizes = await Promise.all(Array.from({ length: STREAMS }, () => call(through, 4, EVENTS)))
  console.log(`${STREAMS} streams at once, ${(sizes.reduce((a, b) => a + b) / 2 ** 20).toFixed(0)} MiB in all:`)
  process.exit()
}

async function call(url: string, kilobytes: number, events: number): Promise<number> {
  const messages = Array.from({ length: kilobytes }, (_, index) => ({
    role: index % 2 ? 'user' : 'assistant',
    content: 'word '.repeat(194),
  }))
  const { statusCode, body } = await request(`${url}/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${TOKEN}`, 'x-events': String(events) },
    body: JSON.stringify({ model: MODEL, stream: events > 0, messages }),
  })
  if (statusCode !== 200) throw new Error(await body.text())
  let bytes = 0
  for await (const chunk of body) bytes += chunk.length
  return bytes
}
