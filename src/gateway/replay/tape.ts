import { once } from 'node:events'
import { createWriteStream, type WriteStream } from 'node:fs'
import { finished } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Replay } from '../../contracts/record.ts'
import type {
  CallTiming,
  Difference,
  HeardReply,
  PlayedReply,
  ReplayOrder,
  StoredCall,
  StoredReply,
  Tape,
  TapedCall,
  TapeLine,
  TapeRequest,
} from '../../contracts/replay.ts'
import { awakeNow } from '../../environments/clock/runner-time.ts'
import { offThread } from '../../files/off-thread.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { type Fingerprint, Fingerprinter } from './fingerprint.ts'
import { Masks } from './masks.ts'
import { endOf, Player, spread } from './player.ts'
import { condense, findQuotes, packBody, unpackBody } from './stored-reply.ts'
import { RequestWriter } from './stored-requests.ts'
import { ReplayTally } from './tally.ts'
import type { Beginning, Start } from './tape-files.ts'

/** How much longer than in the recording a caller may take to give up on a call. */
const LEAVING_MS = 1000

const files = offThread<typeof import('./tape-files.ts')>('gateway/replay/tape-files.ts')

export interface TapeSettings extends Omit<Beginning, 'baseline'> {
  order: ReplayOrder | null
  /** False where no baseline can be recorded, so that the keys are enough. */
  keepsRequests: boolean
  scratch: string
  /** What the masks would match in the task's, the skills' and the agent's own files. */
  written(masks: string[]): Promise<Set<string>>
  redact(text: string): string
  /** Counts the time that a reply would have taken against the agent's limit. False if that is then spent. */
  skipTime(ms: number): boolean
  /** Ends the attempt. */
  stop(reason: InvalidTrial): void
}

/** One call, and what the tape has decided for it. */
interface Slot {
  request: Omit<TapeRequest, 'content'>
  number: number
  at: number
  print: Fingerprint
  stored: StoredCall | null
  twin?: StoredCall
  /** True if it has no match, and was left before that could matter. */
  isDropped?: boolean
}

/** Keeps an attempt's calls, and answers them from an earlier tape until the first that is not on it. */
export class AttemptTape implements Tape {
  readonly tally = new ReplayTally()
  readonly #settings: TapeSettings
  readonly #requests = new RequestWriter()
  #opening: Promise<void> | undefined
  #opened: { masks: Masks; prints: Fingerprinter; file: WriteStream; source: Start['source'] } | undefined
  /** Null from the first miss on. */
  #player: Player | null = null
  #difference: Difference | null = null
  #numbered = 0
  /** Added to `awakeNow`, it gives the time on the tape. */
  #offset = 0

  constructor(settings: TapeSettings) {
    this.#settings = settings
  }

  /** For the record, with those of the attempt whose work this one scores. Undefined if neither had anything to replay. */
  factsAfter(earlier?: Replay): Replay | undefined {
    const { order } = this.#settings
    if (!order && this.tally.calls === 0) return earlier
    const sums = { ...this.tally.facts }
    for (const name of Object.keys(sums) as (keyof typeof sums)[]) sums[name] += earlier?.[name] ?? 0
    return { pass: order?.pass ?? earlier?.pass ?? null, ...sums, difference: earlier?.difference ?? this.#difference }
  }

  open(): Promise<void> {
    this.#opening ??= this.#open()
    return this.#opening
  }

  begin({ content, ...request }: TapeRequest): TapedCall {
    if (!this.#opened) throw new Error('the tape is not open')
    const print = this.#opened.prints.of({ content, ...request })
    const at = Math.round(awakeNow() + this.#offset)
    const slot: Slot = { request, number: ++this.#numbered, at, print, stored: null }
    return {
      mayReplay: this.#player !== null || !this.#mayPay(slot),
      play: (gone, hangUp) => this.#play(slot, gone, hangUp),
      get recordedTiming() {
        const { stored } = slot
        return stored?.reply ? { elapsedMs: stored.ms, longestSilenceMs: stored.silent_ms } : null
      },
      waive: (costUsd) => this.tally.add(this.#originOf(slot.stored), request.caller, costUsd),
      waiveGuess: (costUsd) => this.tally.waive(costUsd),
      get cachedBefore() {
        return slot.twin?.cached ?? 0
      },
      noteColdCache: (costUsd) => this.tally.noteColdCache(costUsd),
      noteForgotten: (message) => this.#noteForgotten(message),
      keep: (reply, timing, firstMs) => this.#keep(slot, reply, timing, firstMs),
    }
  }

  noteIntervention(): void {
    this.#write({ intervened: true })
  }

  async close(): Promise<void> {
    const file = this.#opened?.file
    // A tape that could not be written costs no result: a baseline is refused without it, and a resume pays again.
    if (file) await finished(file.end()).catch(() => {})
  }

  async #open(): Promise<void> {
    const { folder, head, rescoring, written, scratch, redact, order } = this.#settings
    const start = await files.startTape({ folder, head, rescoring, baseline: order?.tape ?? null })
    const masks = new Masks(start.masks, await written(start.masks), scratch)
    const file = createWriteStream(start.file, { flags: 'a' }).on('error', () => {})
    const { source } = start
    this.#opened = { masks, prints: new Fingerprinter(masks, redact), file, source }
    this.#player = source && new Player(source.calls)
    this.#difference = source?.difference ?? null
    this.#numbered = start.numbered
    this.#offset = -awakeNow()
  }

  async #play(slot: Slot, gone: AbortSignal, hangUp: AbortSignal): ReturnType<TapedCall['play']> {
    const player = this.#player
    const stored = player?.claim(slot.print.key)
    if (!player || !stored) {
      // An agent may begin one more call while its session is being closed. Nobody would have read the reply.
      const mayBeLast =
        !this.#mayPay(slot) && slot.number > 1 && slot.request.caller === 'agent' && player?.isSpent('agent')
      if (mayBeLast) await sleep(LEAVING_MS, undefined, { signal: gone }).catch(() => {})
      if (!mayBeLast || !gone.aborted) return this.#miss(slot, null)
      slot.isDropped = true
      return 'left'
    }
    const events = stored.reply && unpackBody(stored.reply, slot.print.values)
    if (stored.reply && !events) return this.#miss(slot, 'a masked value that the reply would have to quote')
    slot.stored = stored
    if (stored.reply && events) return this.#deliver(player, slot, events, hangUp)
    // The baseline's caller gave up on this call. To answer it at once would give a slow reply a second chance.
    await sleep(stored.ms + LEAVING_MS, undefined, { signal: gone }).catch(() => {})
    if (gone.aborted) return 'left'
    slot.stored = null
    return this.#miss(slot, 'a call whose reply the baseline did not wait for')
  }

  async #deliver(player: Player, slot: Slot, events: string[], hangUp: AbortSignal): Promise<PlayedReply | 'left'> {
    const stored = slot.stored as StoredCall
    const reply = stored.reply as StoredReply
    const isPaced =
      this.#settings.order?.pass !== 'free' && this.#opened?.source?.from === 'baseline' && stored.caller !== 'judge'
    if (isPaced) await sleep(stored.first_ms, undefined, { signal: hangUp }).catch(() => {})
    else {
      const savedMs = await player.takeTurn(stored)
      if (stored.caller === 'agent' && !this.#settings.skipTime(savedMs) && !hangUp.aborted) await once(hangUp, 'abort')
    }
    this.#offset = Math.max(this.#offset, endOf(stored) - awakeNow())
    if (hangUp.aborted) return 'left'
    // A whole reply goes out in one piece, and with its length.
    const length = events.length === 1 && { 'content-length': String(Buffer.byteLength(events.join(''))) }
    const fewer = isPaced ? 0 : events.length - reply.runs.length
    const text = fewer > 0 && unpackBody(condense(reply), slot.print.values)?.join('')
    return {
      status: reply.status,
      headers: { ...reply.headers, ...length },
      body: spread(events, isPaced ? stored.ms - stored.first_ms : 0, hangUp),
      condensed: text ? { text, fewer } : undefined,
    }
  }

  #miss(slot: Slot, where: string | null): 'live' | 'refused' {
    const player = this.#player
    this.#player = null
    player?.stop()
    if (player && this.#opened?.source?.from === 'baseline') {
      const { twin, found } = where
        ? { found: { where, before: null, after: null } }
        : player.compare(slot.request.caller, slot.print)
      this.#difference = { ...found, call: slot.number }
      this.#write({ difference: this.#difference })
      if (this.tally.calls > 0) slot.twin = twin
    }
    if (this.#mayPay(slot)) return 'live'
    const { missingKey } = slot.request
    const what = this.#difference
      ? `call ${this.#difference.call} differs in ${this.#difference.where}`
      : 'a call is not in the recording'
    this.#settings.stop(
      new InvalidTrial(
        'needs_live_call',
        `${what}, and ${missingKey ? `${missingKey} is not set` : 'this pass pays for no call'}`,
      ),
    )
    return 'refused'
  }

  #mayPay({ request }: Slot): boolean {
    return !request.missingKey && (this.#settings.order?.pass ?? 'paid') === 'paid'
  }

  #originOf(stored: StoredCall | null): 'baseline' | 'attempt' {
    return stored?.from ?? (this.#opened?.source?.from as 'baseline' | 'attempt')
  }

  #noteForgotten(message: string): void {
    if (this.tally.facts.baseline_calls === 0) return
    const cause = 'the agent refers to a replayed reply by its id, and the provider does not know that'
    this.#settings.stop(
      new InvalidTrial('provider_error', `${cause}. Run with --live, or record the baseline again. ${message}`),
    )
  }

  #keep(slot: Slot, heard: HeardReply | null, { elapsedMs, longestSilenceMs }: CallTiming, firstMs: number): void {
    const { request, number, print, stored } = slot
    const { caller, format, model } = request
    const reply = stored ? stored.reply : heard && this.#pack(heard, print)
    if (reply === undefined || slot.isDropped) return
    const timing = {
      at: slot.at,
      first_ms: Math.round(firstMs),
      ms: Math.round(elapsedMs),
      silent_ms: Math.round(longestSilenceMs),
    }
    const call: StoredCall = stored
      ? { ...stored, number, from: this.#originOf(stored) }
      : { number, caller, key: print.key, format, model, ...timing, reply, cached: heard?.cachedTokens || undefined }
    const isReadable = this.#settings.keepsRequests && caller !== 'judge'
    this.#write({ call: { ...call, request: isReadable ? this.#requests.store(number, print.parts) : undefined } })
  }

  /** Undefined for a reply that holds a secret, since it would not be the same once redacted. */
  #pack({ status, headers, text }: HeardReply, { values }: Fingerprint): StoredReply | undefined {
    const { packed, signed } = packBody(text) ?? {}
    if (!packed || !signed || packed.texts.some((text) => this.#settings.redact(text) !== text)) return undefined
    return {
      status,
      headers,
      ...packed,
      quotes: findQuotes(packed.texts, signed, values, this.#opened?.masks as Masks),
    }
  }

  #write(line: TapeLine): void {
    const file = this.#opened?.file
    if (file?.writable) file.write(`${JSON.stringify(line)}\n`)
  }
}
