import { once } from 'node:events'
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import type { JsonObject } from '../contracts/json.ts'
import type { ProviderError } from '../contracts/record.ts'
import { catchUp } from '../environments/clock/runner-time.ts'
import { NO_SPEND } from '../evidence/spend.ts'
import { messageOf } from '../input/errors.ts'
import { checkAllowed, checkToken, MAX_NAME_LENGTH, readRequest } from './admission.ts'
import { Blame, providerErrorOf } from './blame.ts'
import { Call, type Traffic } from './call.ts'
import { Contact } from './contact.ts'
import { callDirectly, type DirectReply, type DirectRequest } from './direct.ts'
import { isModelList, sendModelList } from './model-list.ts'
import { PausedCalls } from './paused-calls.ts'
import { Refusal } from './refusal.ts'
import { ServedModels } from './served-models.ts'
import type { GatewaySettings } from './settings.ts'
import { Silences } from './silence.ts'

const MAX_CONNECTIONS = 1024

interface SessionOnWire {
  providerError: ProviderError | null
  /** A model that the agent asked for, if it has never asked for its own. */
  substitute: string | null
  /** True if it tried no call. */
  unused: boolean
  /** True if it gave up on its last call while the runner was paused. */
  leftInPause: boolean
}

export interface Gateway {
  traffic: Traffic
  /** Opens a loopback port of its own, and gives its `host:port`. */
  listen(): Promise<string>
  /** A call from this process. */
  call(request: DirectRequest, signal: AbortSignal): Promise<DirectReply>
  endSession(crashed?: boolean): Promise<SessionOnWire>
  close(): Promise<void>
}

/** Serves one caller in one trial. Its token is good nowhere else, and dies with it. */
export function createGateway(settings: GatewaySettings): Gateway {
  const { meter } = settings
  const blame = new Blame(settings)
  const silences = new Silences(settings.timeLimit)
  const traffic: Traffic = {
    settings,
    blame,
    silences,
    served: settings.earlier?.served ?? new ServedModels(),
    contact: settings.earlier?.contact ?? new Contact(),
    trajectory: null,
    throttled: 0,
  }
  const pausedCalls = new PausedCalls(meter.signal)
  const open = new Set<Promise<void>>()
  let server: Server | undefined
  const take = (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    pausedCalls.follow(response)
    const serving: Promise<void> = serve(traffic, incoming, response).finally(() => open.delete(serving))
    open.add(serving)
    return serving
  }
  const drain = async (): Promise<void> => {
    server?.closeAllConnections()
    await Promise.all(open)
  }
  const providerError = (crashed?: boolean): ProviderError | null => {
    if (meter.truncation === null) return blame.error(crashed)
    // Time can run out while an agent retries or waits. Any other limit was reached by the agent's own work.
    if (meter.truncation !== 'time') return null
    const hang = silences.afterTimeout()
    return blame.error(crashed) ?? (hang && providerErrorOf(hang))
  }
  return {
    traffic,
    async listen() {
      settings.onListen?.(settings.token)
      // An idle connection is never closed from here, as the agent might be sending on it at that moment.
      server = createServer({ keepAliveTimeout: 0 }, take)
      server.maxConnections = MAX_CONNECTIONS
      meter.countConnections(server)
      await once(server.listen(0, '127.0.0.1'), 'listening')
      return `127.0.0.1:${(server.address() as AddressInfo).port}`
    },
    call: (request, signal) => callDirectly(take, request, signal),
    async endSession(crashed) {
      await catchUp()
      await drain()
      const { substitute, calls } = blame
      return {
        providerError: providerError(crashed),
        substitute,
        unused: calls === 0,
        leftInPause: pausedCalls.wasLastLeft,
      }
    },
    async close() {
      server?.close()
      await drain()
    },
  }
}

async function serve(traffic: Traffic, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const { settings, blame, contact } = traffic
  const started = Date.now()
  const [path = '', ...search] = (incoming.url ?? '').split('?')
  const query = new URLSearchParams(search.join('?'))
  const isListing = incoming.method === 'GET' && isModelList(path)
  if (!isListing && blame.calls === 0) settings.meter.report('gateway', NO_SPEND)
  const number = isListing ? null : ++blame.calls
  const entry: JsonObject = { call: number, at: new Date(started).toISOString(), path }

  /** The parsed body goes no further than this, so it is not held while the call lasts. */
  const admit = async (number: number): Promise<Call> => {
    const { request, json } = await readRequest(incoming, path, query, settings)
    entry.model = request.model.slice(0, MAX_NAME_LENGTH)
    if (request.endpoint.format !== 'embeddings') blame.noteModel(request.model.slice(0, MAX_NAME_LENGTH))
    checkAllowed(request, json, settings)
    contact.noteRequest(json)
    return new Call(traffic, number, request, json, response)
  }
  let call: Call | undefined
  try {
    checkToken(incoming.headers, query, settings)
    if (number === null) sendModelList(response, path, settings)
    else call = await admit(number)
    await call?.run()
  } catch (error) {
    const refusal = error instanceof Refusal ? error : new Refusal(400, `unreadable request: ${messageOf(error)}`)
    if (refusal.status < 500) {
      entry.refused = refusal.message
      contact.noteRefusal(`the gateway answered ${refusal.status} to ${incoming.method} ${path}: ${refusal.message}`)
    }
    if (response.headersSent) response.destroy()
    else refusal.send(response)
  }
  const status = response.headersSent ? response.statusCode : null
  settings.log.write(`${JSON.stringify({ ...entry, status, ms: Date.now() - started, ...call?.facts })}\n`)
}
