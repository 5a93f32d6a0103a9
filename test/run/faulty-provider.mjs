// A scripted provider that fails as it is told to, and keeps a bill. Before each reply it sends its parent its state.
// It is a process of its own, like a real one, so that a test's hogs and blocking calls do not make it fall silent.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

const { faults, prices } = JSON.parse(process.argv[2])
const usage = { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 300 } }
const REPLY_USD = (700 * prices.input + 50 * prices.output + 300 * prices.cache_read) / 1e6
const JSON_TYPE = { 'content-type': 'application/json' }

const fail = (response, status, message = 'no', headers = {}) =>
  response.writeHead(status, { ...JSON_TYPE, ...headers }).end(JSON.stringify({ error: { message } }))

const FAULTS = {
  overload: (response) => fail(response, 503),
  fullCache: (response) => fail(response, 500, 'Context size has been exceeded'),
  throttle: (response) => fail(response, 429, undefined, { 'retry-after-ms': '50' }),
  page: (response) => response.writeHead(403, { 'content-type': 'text/html' }).end('<html>proxy</html>'),
  drop: (response) => response.destroy(),
  cut: (response) => response.writeHead(200, JSON_TYPE).end('{"choices":['),
  hang: () => {},
}

let [calls, others, billUsd] = [0, 0, 0]
/** The worker with this key is killed at its next second call, which is neither answered nor billed. */
let doomed = null

const server = createServer(async (request, response) => {
  const { user, model } = await json(request)
  calls++
  if (doomed && user === 'second' && request.headers.authorization.endsWith(doomed.key))
    return process.kill(doomed.pid, 'SIGKILL')
  // A silence is judged against the trial's answered calls, and a crowded machine can make those slow. So a hang
  // waits for a first call.
  const isPutOff = user === 'second' && faults[0] === 'hang'
  const fault = user === 'other' ? others++ % 4 === 0 && 'overload' : !isPutOff && faults.shift()
  // A call that was taken on and never stated its usage is charged by the size of its prompt.
  if (['cut', 'hang'].includes(fault))
    billUsd += (Math.ceil(request.headers['content-length'] / 4) * prices.input) / 1e6
  if (!fault) billUsd += REPLY_USD
  report()
  if (fault) return FAULTS[fault](response)
  const choices = [{ message: { role: 'assistant', content: 'Fine.' }, finish_reason: 'stop' }]
  response.writeHead(200, JSON_TYPE).end(JSON.stringify({ model, choices, usage }))
}).listen(0, '127.0.0.1', report)

function report() {
  process.send({ url: `http://127.0.0.1:${server.address().port}`, calls, billUsd, faults: faults.filter(Boolean) })
}

process.on('message', (worker) => {
  doomed = worker
})
process.on('disconnect', () => process.exit())
