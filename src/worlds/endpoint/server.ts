import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { chmodSync } from 'node:fs'
import { createServer, type Server, type Socket } from 'node:net'
import type { Log } from '../../contracts/context.ts'
import { type Decoded, decodeRequest, NO_TRANSPORT_ID } from './decode.ts'
import { failure, MAX_REQUEST_BYTES, MAX_RESPONSE_BYTES, PROTOCOL, type Reply, type Request } from './protocol.ts'

const ARRIVAL_MS = 5000
const MAX_CONNECTIONS = 2048
const MAX_LOGGED_LENGTH = 200

export interface Endpoint {
  token: string
  server: Server
  close(): Promise<void>
}

/** Serves one session's actor on a Unix socket. `serve` is synchronous, so requests can never interleave. */
export async function openEndpoint(path: string, serve: (request: Request) => Reply, log: Log): Promise<Endpoint> {
  const token = randomBytes(32).toString('base64url')
  const connections = new Set<Socket>()

  const answer = (socket: Socket, decoded: Decoded): void => {
    const request = 'request' in decoded ? decoded.request : null
    let reply = 'request' in decoded ? serve(decoded.request) : decoded.refusal
    let line = encode(decoded.id, reply, request)
    if (Buffer.byteLength(line) > MAX_RESPONSE_BYTES) {
      reply = failure('response-too-large', `The reply is over ${MAX_RESPONSE_BYTES} bytes.`, 'completed')
      line = encode(decoded.id, reply, request)
    }
    socket.end(line)
    log.write(describe(decoded.id, request, reply))
  }

  const server = createServer({ allowHalfOpen: true }, (socket) => {
    connections.add(socket)
    socket.on('close', () => connections.delete(socket))
    receive(socket, token, (decoded) => answer(socket, decoded))
  })
  server.maxConnections = MAX_CONNECTIONS
  await once(server.listen({ path, backlog: MAX_CONNECTIONS }), 'listening')
  // Failing to accept one connection, for want of descriptors, must not end the run.
  server.on('error', () => {})
  chmodSync(path, 0o600)

  const close = async (): Promise<void> => {
    const closed = once(server.close(), 'close')
    for (const socket of connections) {
      if (socket.writable) answer(socket, refusal('actor-endpoint-closing', 'The session is over.'))
      socket.destroy()
    }
    await closed
  }
  return { token, server, close }
}

/** Calls back once. Input after that is read and dropped, so that a client that is still writing gets its reply. */
function receive(socket: Socket, token: string, settle: (decoded: Decoded) => void): void {
  const chunks: Buffer[] = []
  let size = 0
  const incomplete = (): void => {
    if (socket.writable) settle(refusal('transport-incomplete', 'The request must end with a newline.'))
  }
  const timer = setTimeout(() => {
    if (!socket.writable) return void socket.destroy()
    // A runner that was paused reaches its timers first, so the socket gets one more turn to be read.
    setImmediate(incomplete)
    timer.refresh()
  }, ARRIVAL_MS)
  socket.on('close', () => clearTimeout(timer))
  socket.on('error', () => socket.destroy())
  socket.on('end', incomplete)
  socket.on('data', (chunk: Buffer) => {
    if (!socket.writable) return
    const end = chunk.indexOf('\n')
    chunks.push(end < 0 ? chunk : chunk.subarray(0, end))
    size += end < 0 ? chunk.length : end
    if (size > MAX_REQUEST_BYTES) settle(refusal('request-too-large', `The limit is ${MAX_REQUEST_BYTES} bytes.`))
    else if (end >= 0) settle(decodeRequest(Buffer.concat(chunks), chunk.subarray(end + 1), token))
  })
}

function refusal(code: string, detail: string): Decoded {
  return { id: NO_TRANSPORT_ID, refusal: failure(code, detail) }
}

function encode(id: string, reply: Reply, request: Request | null): string {
  const head = `{"protocol":"${PROTOCOL}","transport_request_id":${JSON.stringify(id)}`
  if ('result' in reply) return `${head},"ok":true,"result":${reply.result}}\n`
  const request_id = request?.operation === 'invoke' ? request.request_id : undefined
  return `${head},"ok":false,"error":${JSON.stringify({ ...reply.error, request_id })}}\n`
}

function describe(id: string, request: Request | null, reply: Reply): string {
  const invocation = request?.operation === 'invoke' ? request : null
  const line = {
    timestamp: new Date().toISOString(),
    transport_request_id: id.slice(0, MAX_LOGGED_LENGTH),
    operation: request?.operation ?? null,
    request_id: invocation?.request_id.slice(0, MAX_LOGGED_LENGTH),
    action_name: invocation?.action_name.slice(0, MAX_LOGGED_LENGTH),
    error: 'error' in reply ? reply.error.code : null,
  }
  return `${JSON.stringify(line)}\n`
}
