import { realpathSync, statSync } from 'node:fs'
import type { IncomingMessage } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { type ControlRequest, MAX_MESSAGE_LENGTH } from '../contracts/control.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { readPart } from '../files/chunks.ts'
import { isWithin, look } from '../files/paths.ts'
import { asObject } from '../input/json.ts'
import { readPageData } from '../report/index.ts'
import type { Pulse } from '../report/page-data.ts'
import { askRun } from '../run/control.ts'
import { RunWatch } from './watch.ts'

const MAX_PART_BYTES = 8 * 1024 * 1024
/** JSON spells a character with at most six bytes. */
const MAX_BODY_BYTES = 7 * MAX_MESSAGE_LENGTH
/** Reading a live run's records again takes at most a fifth of the time. */
const REST_FACTOR = 4

export interface Reply {
  status?: number
  type: string
  body: string | Buffer
  /** Of the whole file, where the body is a part of one. */
  size?: number
}

export class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

/** What the page asks of one run. It reads the run's files, and leaves anything live to the process that holds it. */
export class RunApi {
  readonly #folder: string
  readonly #watch: RunWatch
  #known: { revision: string; json: string; restUntil: number } | null = null

  constructor(folder: string) {
    this.#folder = folder
    this.#watch = new RunWatch(folder)
  }

  async answer(request: IncomingMessage, { pathname, searchParams }: URL): Promise<Reply> {
    const type = 'application/json'
    switch (`${request.method} ${pathname}`) {
      case 'GET /api/run':
        return { type, body: await this.data() }
      case 'GET /api/pulse':
        return { type, body: JSON.stringify(await this.#pulse()) }
      case 'GET /api/file':
        return this.#part(searchParams)
      case 'POST /api/intervene': {
        const reply = await askRun(this.#folder, await interventionIn(request))
        if (!reply || reply.refusal) throw new Refusal(409, reply?.refusal ?? 'the run is not going')
        return { type, body: '{}' }
      }
      default:
        throw new Refusal(404, 'There is no such page.')
    }
  }

  /** The page's data as JSON, read again only if the run has moved on. */
  async data(): Promise<string> {
    const { revision } = await this.#pulse()
    if (this.#known?.revision !== revision) {
      const started = performance.now()
      const json = JSON.stringify(readPageData(this.#folder))
      const now = performance.now()
      this.#known = { revision, json, restUntil: now + (now - started) * REST_FACTOR }
    }
    return this.#known.json
  }

  async #pulse(): Promise<Pulse> {
    const live = await this.#watch.status()
    if (live && this.#known && performance.now() < this.#known.restUntil)
      return { live, revision: this.#known.revision }
    return { live, revision: `${statSync(join(this.#folder, 'manifest.json')).mtimeMs} ${live?.done}` }
  }

  /** Bytes and never markup, from a plain file of a trial. A link is followed only as far as that trial's folder. */
  #part(query: URLSearchParams): Reply {
    const folder = trialFolder(this.#folder, query.get('trial') ?? '')
    const file = join(folder, query.get('path') ?? '')
    const stats = look(file)
    const real = stats?.isFile() ? realpathSync.native(file) : ''
    if (!stats || !isWithin(real, folder)) throw new Refusal(404, 'The trial has no such file.')
    const [from = 0, length = 0] = [query.get('from') ?? 0, query.get('length') ?? MAX_PART_BYTES].map(Number)
    if (![from, length].every((number) => Number.isSafeInteger(number) && number >= 0))
      throw new Refusal(400, '"from" and "length" must be whole numbers.')
    const body = readPart(real, from, Math.min(length, MAX_PART_BYTES, Math.max(0, stats.size - from)))
    return { type: 'application/octet-stream', body, size: stats.size }
  }
}

async function interventionIn(request: IncomingMessage): Promise<ControlRequest> {
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES))
    throw new Refusal(413, `a request must state its length, of at most ${MAX_BODY_BYTES} bytes`)
  const { kind, trial, text, interrupt } = asObject(await json(request).catch(() => null))
  if (typeof trial === 'string' && kind === 'cancel') return { kind, trial }
  if (typeof trial !== 'string' || kind !== 'message' || typeof text !== 'string')
    throw new Refusal(400, 'expected JSON with a "trial", and the "kind" cancel, or message with a "text"')
  if (!text.trim() || text.length > MAX_MESSAGE_LENGTH)
    throw new Refusal(400, `a message must have from 1 to ${MAX_MESSAGE_LENGTH} characters`)
  return { kind, trial, text, interrupt: interrupt === true }
}
