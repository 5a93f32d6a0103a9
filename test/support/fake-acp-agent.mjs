// An ACP agent with no model. Its argument names the way in which it behaves or misbehaves.
import { execSync, spawn } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

const [behaviour, detail] = process.argv.slice(2)
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
const update = (sessionUpdate, fields) =>
  send({ method: 'session/update', params: { sessionId: 's', update: { sessionUpdate, ...fields } } })
const say = (text) => update('agent_message_chunk', { content: { type: 'text', text } })
const done = { result: { stopReason: 'end_turn' } }
const never = () => new Promise(() => setInterval(() => {}, 1000))
const waiting = new Map()
const next = (key) => new Promise((resolve) => waiting.set(key, resolve))
const ask = (method, params) => {
  send({ id: method, method, params: { sessionId: 's', ...params } })
  return next(method)
}

const called = (title) => update('tool_call', { toolCallId: title, title, status: 'completed', rawOutput: 'ok' })
const appears = (name) =>
  new Promise((resolve) => setInterval(() => existsSync(`${detail}/${name}`) && resolve(), 100).unref())

const turns = {
  async works() {
    update('agent_thought_chunk', { content: { type: 'text', text: 'Look first.' } })
    say('Reading.')
    update('tool_call', { toolCallId: 'c1', title: 'Read', status: 'pending', rawInput: {} })
    const options = ['reject_once', 'allow_always', 'allow_once'].map((kind) => ({
      kind,
      name: kind,
      optionId: `id-${kind}`,
    }))
    const permission = await ask('session/request_permission', { toolCall: { toolCallId: 'c1' }, options })
    const file = await ask('fs/read_text_file', { path: 'input.txt' })
    update('tool_call_update', { toolCallId: 'c1', rawInput: { path: 'input.txt' } })
    const text = `${permission.result.outcome.optionId} ${file.error.code}`
    update('tool_call_update', {
      toolCallId: 'c1',
      status: 'completed',
      content: [{ type: 'content', content: { type: 'text', text } }],
    })
    for (const amount of [0.25, 0.75]) update('usage_update', { used: 9, size: 99, cost: { amount, currency: 'USD' } })
    for (const part of ['The key is made-up', '-key-123.']) say(part)
    const usage = { totalTokens: 17, inputTokens: 10, outputTokens: 5, cachedReadTokens: 2 }
    return { result: { stopReason: 'end_turn', usage } }
  },
  /** Streams the variable KEY in each way that agents stream text, a few characters at a time. */
  dribbles() {
    const pieces = `key=${process.env.KEY};`.match(/.{1,6}/g)
    const text = (text) => [{ type: 'content', content: { type: 'text', text } }]
    const ways = {
      deltas: (piece) => ({ content: text(piece) }),
      snapshots: (_, sofar) => ({ content: text(sofar.join('')) }),
      terminal: (data) => ({ _meta: { terminal_output_delta: { data } } }),
      input: (_, sofar) => ({ rawInput: { command: sofar.join('') } }),
    }
    for (const toolCallId of Object.keys(ways)) update('tool_call', { toolCallId, status: 'pending' })
    for (const [index, piece] of pieces.entries()) {
      const status = index === pieces.length - 1 ? 'completed' : 'pending'
      for (const [toolCallId, way] of Object.entries(ways))
        update('tool_call_update', { toolCallId, status, ...way(piece, pieces.slice(0, index + 1)) })
      say(piece)
      update('agent_thought_chunk', { content: { type: 'text', text: piece } })
    }
    update('tool_call', { toolCallId: 'blocks', status: 'completed', content: pieces.flatMap(text) })
    return done
  },
  async untidy() {
    const toolCall = { toolCallId: 'asked', title: 'Write', rawInput: { path: 'a' }, content: [{ type: 'diff' }] }
    await ask('session/request_permission', { toolCall, options: [] })
    const end = (toolCallId, rawOutput) => update('tool_call_update', { toolCallId, status: 'completed', rawOutput })
    end('asked', 'written')
    end('asked', 'written')
    end('unannounced')
    end('unannounced', 'late')
    return done
  },
  async talks() {
    say('Shall I go on? The key is made-up')
    update('usage_update', { used: 9, size: 99, cost: { amount: 5, currency: 'USD' } })
    await sleep(Number(detail))
    say('-key-123.')
    return done
  },
  delegates() {
    const child = (update) => send({ method: 'session/update', params: { sessionId: 'child', update } })
    say('The root')
    child({ sessionUpdate: 'tool_call', toolCallId: 'c1' })
    say(' speaks.')
    child({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'The child speaks.' } })
    return done
  },
  /** `detail` is a folder. It goes on when `more` is there, and ends when `end` is. */
  async counts() {
    let step = 0
    for (const [last, file] of [
      [150, '.'],
      [200, 'more'],
      [250, 'end'],
    ]) {
      await appears(file)
      while (step < last) called(`step ${++step}`)
    }
    return done
  },
  async failsOnce() {
    const isSecond = existsSync(`${detail}/fail`)
    called(isSecond ? 'second try' : 'first try')
    await appears(isSecond ? 'never' : 'fail')
    return { error: { code: 503, message: 'overloaded' } }
  },
  edits() {
    update('tool_call', {
      toolCallId: 'c1',
      title: 'Read',
      status: 'completed',
      rawInput: { path: 'pipe.py' },
      rawOutput: `${'filler\n'.repeat(900)}the NEEDLE`,
    })
    const [oldText, newText] = ['300', detail].map((size) => `slope = 0.01\ndiameter_mm = ${size}\n`)
    const content = [{ type: 'diff', path: 'pipe.py', oldText, newText }]
    update('tool_call', { toolCallId: 'c2', title: 'Edit', status: 'completed', rawInput: { size: detail }, content })
    say('Done.')
    return done
  },
  replies: () => JSON.parse(detail),
  noisy() {
    process.stdout.write('not JSON\n[1]\n{"level":"info"}\n')
    send({ id: 99, result: {} })
    update('hologram', { depth: 3 })
    say('a\u2028b')
    process.stdout.write('progress {"of": 3} 50%')
    return done
  },
  huge() {
    update('tool_call', { toolCallId: 'c1', status: 'completed', rawOutput: 'x'.repeat(50 * 1024 * 1024) })
    say('after')
    return done
  },
  /** One message of `detail` MiB. */
  async rambles() {
    for (let chunks = 0; chunks < Number(detail) * 16; chunks++) {
      say('lorem ipsum dol '.repeat(4096))
      await new Promise((resolve) => process.stdout.write('', resolve))
    }
    writeFileSync('output.md', '42')
    return done
  },
  crashes() {
    if (detail) execSync(detail)
    spawn('sleep', ['600'], { stdio: 'inherit', detached: true })
    say('so far')
    console.error('out of cheese')
    process.exit(3)
  },
  async obeys() {
    update('usage_update', { used: 9, size: 99, cost: { amount: 5, currency: 'USD' } })
    await next('session/cancel')
    return { result: { stopReason: 'cancelled' } }
  },
  /** Works until it is interrupted or the file `detail` exists, and then does what its next prompt says. */
  async listens({ prompt: [{ text }] }) {
    if (text.startsWith('Say ')) {
      writeFileSync('output.md', text.slice(4))
      say(`I wrote ${text.slice(4)}.`)
      return done
    }
    update('tool_call', { toolCallId: 'c1', title: 'ponder', status: 'in_progress', rawInput: { about: 'the answer' } })
    update('usage_update', { used: 9, size: 99, cost: { amount: 0.25, currency: 'USD' } })
    const released = new Promise((resolve) => setInterval(() => existsSync(detail) && resolve(done), 20).unref())
    return Promise.race([released, next('session/cancel').then(() => ({ result: { stopReason: 'cancelled' } }))])
  },
  hangs() {
    process.on('SIGTERM', () => {})
    writeFileSync('pid', String(process.pid))
    update('usage_update', { used: 9, size: 99, cost: { amount: 5, currency: 'USD' } })
    return never()
  },
  async slowTool() {
    update('tool_call', { toolCallId: 'c1', status: 'in_progress' })
    await sleep(Number(detail))
    update('tool_call_update', { toolCallId: 'c1', status: 'failed' })
    return done
  },
}
const model = {
  id: 'm',
  category: 'model',
  type: 'select',
  currentValue: 'small',
  options: [{ value: 'small' }, { value: 'large' }],
}
const handlers = {
  initialize: () => ({
    result: {
      protocolVersion: behaviour === 'protocol' ? 7 : 1,
      agentInfo: { name: 'fake', version: '1.2.3' },
      agentCapabilities: { sessionCapabilities: { close: {} } },
    },
  }),
  'session/new': () => ({ result: { sessionId: 's', configOptions: [model] } }),
  'session/set_config_option': ({ value }) =>
    value === 'large' ? { result: { configOptions: [] } } : { error: { code: -32602, message: `no model ${value}` } },
  'session/prompt': (params) => turns[behaviour](params),
  'session/close': () => ({ result: {} }),
}
createInterface({ input: process.stdin }).on('line', async (line) => {
  const message = JSON.parse(line)
  if (message.method && 'id' in message) send({ id: message.id, ...(await handlers[message.method](message.params)) })
  else waiting.get(message.method ?? message.id)?.(message)
})
