import type { ServerResponse } from 'node:http'

/** An answer of the gateway's own. */
export class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }

  /** In a shape that each provider's SDK reads as an error. */
  send(response: ServerResponse): void {
    const { status } = this
    const error = { type: 'gateway_error', code: status, message: `vitest-aec gateway: ${this.message}` }
    response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': String(status >= 500) })
    response.end(JSON.stringify({ type: 'error', error }))
  }
}
