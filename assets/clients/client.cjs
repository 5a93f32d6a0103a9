// CommonJS with only what Node has built in: it starts sooner, and the sandbox holds no packages.
const { connect } = require('node:net')

const PROTOCOL = 'aec-bench/world-actor/1'
const MAX_REQUEST_BYTES = 1024 * 1024

/** Sends one request to the actor endpoint, and gives `{ ok, result }` or `{ ok, error }`. It never retries. */
function send(request) {
  const { AEC_BENCH_WORLD_ACTOR_SOCKET: path, AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN: capability } = process.env
  let sent = false
  const fail = (code, detail) => {
    const outcome = sent && request.operation === 'invoke' ? 'unknown' : 'not-dispatched'
    const retryable = code === 'actor-transport-failed'
    return { ok: false, error: { code, detail, outcome, retryable, request_id: request.request_id } }
  }
  const id = newId()
  const line = JSON.stringify({ protocol: PROTOCOL, transport_request_id: id, capability, request })
  return new Promise((resolve) => {
    if (!path || !capability) return resolve(fail('actor-unavailable', 'This process is not in a world session.'))
    if (Buffer.byteLength(line) > MAX_REQUEST_BYTES) {
      return resolve(fail('request-too-large', `The limit is ${MAX_REQUEST_BYTES} bytes.`))
    }
    let text = ''
    const socket = connect(path, () => {
      sent = true
      socket.write(`${line}\n`)
    })
    socket.setEncoding('utf8')
    socket.on('data', (chunk) => {
      text += chunk
    })
    socket.on('error', (error) => resolve(fail('actor-transport-failed', `The connection failed: ${error.code}.`)))
    socket.on('end', () => resolve(readReply(text, id) ?? fail('transport-malformed', 'The reply cannot be read.')))
  })
}

function readReply(text, id) {
  try {
    const { protocol, transport_request_id: echoed, ok, result, error } = JSON.parse(text)
    if (protocol !== PROTOCOL) return null
    if (ok === true && result && echoed === id) return { ok, result }
    return ok === false && error?.code && [id, 'unavailable'].includes(echoed) ? { ok, error } : null
  } catch {
    return null
  }
}

/** A UUID, which replay knows for noise. It is unique, not secret: loading `node:crypto` would add to the time of every command. */
function newId() {
  return 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => Math.floor(Math.random() * 16).toString(16))
}

function invocation(action_name, args, decision_id, request_id) {
  return { operation: 'invoke', request_id: request_id ?? newId(), decision_id, action_name, arguments: args ?? {} }
}

module.exports = { send, invocation }
