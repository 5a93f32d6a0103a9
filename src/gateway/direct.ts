// A call from this process takes the same way through the gateway as any other, but needs no socket.
import { EventEmitter } from 'node:events'
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http'
import { Readable } from 'node:stream'
import { MAX_BODY_BYTES } from './bodies.ts'

export interface DirectRequest {
  path: string
  headers: IncomingHttpHeaders
  body: string
}

export interface DirectReply {
  /** Null if the call was left before any answer. */
  status: number | null
  headers: IncomingHttpHeaders
  body: Buffer
}

type Serve = (incoming: IncomingMessage, response: ServerResponse) => Promise<void>

/** The signal hangs up. */
export async function callDirectly(serve: Serve, request: DirectRequest, signal: AbortSignal): Promise<DirectReply> {
  const { path, headers, body } = request
  const incoming = Object.assign(new Readable({ read() {} }), { method: 'POST', url: path, headers })
  incoming.push(body)
  incoming.push(null)
  const response = new HeldResponse()
  const hangUp = (): void => response.destroy()
  if (signal.aborted) hangUp()
  signal.addEventListener('abort', hangUp)
  try {
    await serve(incoming as IncomingMessage, response as unknown as ServerResponse)
  } finally {
    signal.removeEventListener('abort', hangUp)
  }
  const status = response.writableEnded && !response.destroyed ? response.statusCode : null
  return { status, headers: response.headers, body: Buffer.concat(response.chunks) }
}

/** As much of a `ServerResponse` as the gateway uses. */
class HeldResponse extends EventEmitter {
  statusCode = 0
  headers: IncomingHttpHeaders = {}
  headersSent = false
  writableEnded = false
  destroyed = false
  readonly chunks: Buffer[] = []
  #bytes = 0

  writeHead(status: number, headers: IncomingHttpHeaders): this {
    this.statusCode = status
    this.headers = headers
    this.headersSent = true
    return this
  }

  flushHeaders(): void {}

  write(chunk: string | Buffer): boolean {
    this.#bytes += chunk.length
    if (this.#bytes > MAX_BODY_BYTES) this.destroy()
    else this.chunks.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk)
    return true
  }

  end(chunk?: string | Buffer): void {
    if (chunk) this.write(chunk)
    this.writableEnded = true
    this.emit('close')
  }

  destroy(): void {
    this.destroyed = true
    this.emit('close')
  }
}
