import { isUtf8 } from 'node:buffer'
import { timingSafeEqual } from 'node:crypto'
import { isObject, isWritable, parseJson } from '../../input/json.ts'
import { violations } from '../../input/validate.ts'
import { oneOf, shape, text } from '../schemas.ts'
import { failure, PROTOCOL, type Reply, type Request } from './protocol.ts'

export const NO_TRANSPORT_ID = 'unavailable'
const MAX_DEPTH = 64

const read = shape({ operation: oneOf('capabilities', 'observe', 'invoke') })
const invoke = shape({
  operation: text,
  request_id: text,
  decision_id: text,
  action_name: text,
  arguments: { type: 'object', expected: 'an object' },
})
const envelope = (request: object): object =>
  shape({ protocol: text, transport_request_id: text, capability: text, request })
const ENVELOPES = { read: envelope(read), invoke: envelope(invoke) }

export type Decoded = { id: string } & ({ request: Request } | { refusal: Reply })

/** Reads one request: its line, and whatever arrived with it after the newline. */
export function decodeRequest(line: Buffer, rest: Buffer, token: string): Decoded {
  const readable = isUtf8(line)
  const message = readable ? parseJson(line.toString()) : undefined
  const given = isObject(message) ? message.transport_request_id : null
  const id = typeof given === 'string' && given.trim() ? given : NO_TRANSPORT_ID
  const refuse = (code: string, detail: string): Decoded => ({ id, refusal: failure(code, detail) })

  if (/[^ \t\r\n]/.test(rest.toString('latin1'))) {
    return refuse('transport-trailing-data', 'A connection carries one line, and more followed it.')
  }
  if (!readable) return refuse('transport-invalid-utf8', 'The request is not UTF-8.')
  if (message === undefined) return refuse('transport-invalid-json', 'The request is not JSON.')
  if (!isObject(message)) return refuse('actor-request-invalid', 'The request must be a JSON object.')
  if (message.protocol !== PROTOCOL) return refuse('actor-protocol-unsupported', `"protocol" must be "${PROTOCOL}".`)
  if (!isWritable(message, MAX_DEPTH)) {
    return refuse('actor-request-invalid', `Numbers must be finite, and nesting at most ${MAX_DEPTH} levels deep.`)
  }
  const invokes = isObject(message.request) && message.request.operation === 'invoke'
  const [fault] = violations(invokes ? ENVELOPES.invoke : ENVELOPES.read, message, 1)
  if (fault) return refuse('actor-request-invalid', fault.message.slice(0, 300))
  const [offered, expected] = [Buffer.from(message.capability as string), Buffer.from(token)]
  if (offered.length !== expected.length || !timingSafeEqual(offered, expected)) {
    return refuse('actor-unauthorized', 'The capability token is not that of this session.')
  }
  return { id, request: message.request as Request }
}
