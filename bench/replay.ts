// The size of a recording, and the time and memory that replaying it takes. Run: npx jiti bench/replay.ts [trials]
// The agent is made up. Its prompts, results and replies are cut from the manuals and sources in node_modules.
import { readFileSync } from 'node:fs'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { globSync } from 'tinyglobby'
import { Redactor } from '../dist/src/evidence/redactor.js'
import { pricerFor } from '../dist/src/gateway/prices.js'
import { type Upstream, upstreamOf } from '../dist/src/gateway/providers.js'
import { extractTape, readIndex, type TapePlace, writeRecording } from '../dist/src/gateway/replay/recording.js'
import { AttemptTape } from '../dist/src/gateway/replay/tape.js'
import { createGateway } from '../dist/src/gateway/server.js'
import { TrialMeter } from '../dist/src/trial/meter.js'
import { seeded } from '../test/replay/simulation.ts'
import { repository, scratchProject } from './support.ts'

const [TRIALS, REPETITIONS, CALLS] = [Number(process.argv[2] ?? 300), 6, 30]
/** In characters. A task's repetitions draw their results from one pool, and no two replies are alike. */
const SIZES = { prompt: 30_000, result: 1500, reply: 600, pool: 45 }
const MODEL = 'gpt-5.5'

const textOf = (pattern: string): string =>
  globSync(pattern, { cwd: `${repository}/node_modules`, absolute: true })
    .sort()
    .map((file) => readFileSync(file, 'utf8').slice(0, 60_000))
    .join('\n')
const [prose, code] = [textOf('**/*.md'), textOf('{undici,vitest,execa,yaml,zod,ai,ioredis}/**/*.{js,ts}')]
const root = scratchProject({})
const redactor = new Redactor(['made-up-key-0123456789'])
process.env.OPENAI_API_KEY = 'made-up-key-0123456789'
const upstream = upstreamOf({
  model: `openai/${MODEL}`,
  base_url: 'http://127.0.0.1:9',
  gateway: true,
  secrets: [],
}) as Upstream
const pricer = await pricerFor(upstream)
setFlagsFromString('--expose-gc')
const collect: () => void = runInNewContext('gc')

const trials = Array.from({ length: TRIALS }, (_, index) => ({ name: String(index), folder: `${root}/live/${index}` }))
for (const [index, { folder }] of trials.entries()) await record(index, folder)
const packing = performance.now()
const { bytes = 0 } = writeRecording(`${root}/s.recording`, trials) ?? {}
console.log(
  `${TRIALS} trials of ${CALLS} streamed calls: ${(bytes / 1e6).toFixed(1)} MB, packed in ${((performance.now() - packing) / 1000).toFixed(0)} s.`,
)

const places = readIndex(`${root}/s.recording`)
const [times, memory]: [number[], string[]] = [[], []]
for (const [index, { name }] of trials.entries()) {
  extractTape(`${root}/s.recording`, places.get(name) as TapePlace, `${root}/tape`)
  await replay(index)
  if ((index + 1) % Math.ceil(TRIALS / 5) !== 0) continue
  collect()
  memory.push((process.memoryUsage().heapUsed / 2 ** 20).toFixed(0))
}
times.sort((a, b) => a - b)
const at = (share: number): string => (times[Math.floor(times.length * share)] ?? 0).toFixed(2)
console.log(`A replayed call in the gateway, with no socket: median ${at(0.5)} ms, 90% within ${at(0.9)} ms.`)
console.log(`Live MiB after each fifth of the trials, with this program's own text: ${memory.join(', ')}`)
process.exit()

/** Each call's request and reply. */
function* conversation(trial: number): Generator<[request: Record<string, unknown>, reply: string]> {
  const random = seeded(trial + 1)
  const cut = (text: string, place: number, length: number): string =>
    text.slice((place * length) % (text.length - length)).slice(0, length)
  const task = Math.floor(trial / REPETITIONS)
  const messages: object[] = [
    { role: 'system', content: prose.slice(-SIZES.prompt) },
    { role: 'user', content: cut(prose, task * 7, 1000) },
  ]
  for (let call = 0; call < CALLS; call++) {
    const [id, content] = [
      `call_${random().toString(36).slice(2)}${random().toString(36).slice(2)}`,
      cut(prose, trial * CALLS + call, SIZES.reply),
    ]
    yield [{ model: MODEL, stream: true, stream_options: { include_usage: true }, messages }, content]
    const result = cut(code, task * SIZES.pool + Math.floor(random() * SIZES.pool), SIZES.result)
    messages.push({ role: 'assistant', content }, { role: 'tool', tool_call_id: id, content: result })
  }
}

async function record(trial: number, folder: string): Promise<void> {
  const tape = await openTape(folder, null)
  for (const [request, reply] of conversation(trial)) {
    const head = {
      id: `chatcmpl-${Math.random().toString(36).slice(2)}`,
      object: 'chat.completion.chunk',
      model: MODEL,
    }
    const deltas = (reply.match(/\s*\S{1,5}|\s+/g) ?? []).map((content) => ({
      ...head,
      choices: [{ index: 0, delta: { content }, finish_reason: null }],
      obfuscation: Math.random().toString(36).slice(2, 8),
    }))
    const ends = [
      { ...head, choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] },
      { ...head, choices: [], usage: { prompt_tokens: 9000, completion_tokens: deltas.length } },
    ]
    const text = `${[...deltas, ...ends].map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')}data: [DONE]\n\n`
    const content = { ...request, ':model': `openai/${MODEL}`, ':path': '/chat/completions' }
    const call = tape.begin({ caller: 'agent', format: 'chat', model: MODEL, content, missingKey: null })
    call.keep(
      { status: 200, headers: { 'content-type': 'text/event-stream' }, text, cachedTokens: 0 },
      { firstMs: 0, ms: 0 },
    )
  }
  await tape.close()
}

async function replay(trial: number): Promise<void> {
  const tape = await openTape(`${root}/replayed/${trial}`, `${root}/tape`)
  const { signal } = new AbortController()
  const meter = new TrialMeter({}, { signal, budget: { exhausted: false, spend() {} } })
  const allowed = { models: [MODEL], sideModels: [], hostedTools: [] }
  const gateway = createGateway({
    caller: 'agent',
    upstream,
    token: 'token',
    ...allowed,
    pricer,
    meter,
    tape,
    log: { write() {} },
  })
  for (const [request] of conversation(trial)) {
    const body = JSON.stringify(request)
    const started = performance.now()
    const { status } = await gateway.call(
      { path: '/v1/chat/completions', headers: { authorization: 'Bearer token' }, body },
      signal,
    )
    times.push(performance.now() - started)
    if (status !== 200)
      throw new Error(`trial ${trial} left its recording: ${JSON.stringify(tape.factsAfter()?.difference)}`)
  }
  meter.close()
  await tape.close()
}

async function openTape(folder: string, from: string | null): Promise<AttemptTape> {
  const tape = new AttemptTape({
    ...{ folder, scratch: '', head: { digest: 'd', masks: [] }, rescoring: null, keepsRequests: true },
    order: from ? { pass: 'free', tape: from } : null,
    written: async () => new Set(),
    redact: (text) => redactor.text(text),
    skipTime: () => true,
    stop: () => {},
  })
  await tape.open()
  return tape
}
