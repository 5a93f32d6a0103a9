/** In a trial's folder, if it left its recording or scored less than in the baseline. */
export const BASELINE_TRAJECTORY = 'baseline-trajectory.jsonl'

/** Who makes a model call. */
export type Caller = 'agent' | 'user' | 'judge'

/** How one attempt uses the baseline's calls. */
export interface ReplayOrder {
  /**
   * In the free pass, replies come at once. In the paid pass, each comes after its recorded duration. `unpaid` is that pass
   * with no key. Only in the paid pass does an attempt go on after a call that the recording cannot answer.
   */
  pass: 'free' | 'unpaid' | 'paid'
  /** The file with the baseline's calls for this trial. It may not exist. */
  tape: string
}

/** The first place at which a request is not the recorded one. */
export interface Difference {
  /** Such as `the description of the tool "search"`. */
  where: string
  /** The call's place among the trial's calls, from 1. */
  call: number
  /** The text around the place, with masks applied. Null where there is none, or where only a hash is kept. */
  before: string | null
  after: string | null
}

/** A line of a tape: the file that holds one attempt's calls. The first line is its head. */
export type TapeLine =
  | { head: TapeHead }
  | { call: StoredCall }
  | { difference: Difference }
  /** A person has intervened, so no later attempt goes on from these calls. */
  | { intervened: true }

export interface TapeHead {
  /** The trial's digest. */
  digest: string
  /** The suite's own masks, with which the keys were made. */
  masks: string[]
}

export interface StoredCall {
  /** The order in which the calls began. */
  number: number
  caller: Caller
  /** Stands for the whole request. */
  key: string
  /** The wire format, and the model that was asked for. */
  format: string
  model: string
  /** In milliseconds, without the runner's pauses: when it began, how long its reply took to start, and how long to end. */
  at: number
  first_ms: number
  ms: number
  /** The longest time in which the provider sent nothing. */
  silent_ms: number
  /** Absent for a judge's call, and where no baseline can be recorded. */
  request?: StoredRequest
  /** Null if the caller left before the reply was whole. */
  reply: StoredReply | null
  /** How many tokens the provider read from its cache. */
  cached?: number
  /** Absent if the attempt that wrote this line paid for the call. */
  from?: 'baseline' | 'attempt'
}

/** The first `keep` parts of the call numbered `base`, and then these. A number is a part that the tape already holds. */
export interface StoredRequest {
  base: number
  keep: number
  add: (number | RequestPart)[]
}

/** A field of a request as JSON, or with a name that ends in `[]`, one item of it. */
export type RequestPart = [name: string, json: string]

/** A reply's events, with the model's words taken out and joined. That makes it small, and lets whole words be found. */
export interface StoredReply {
  status: number
  headers: Record<string, string>
  /** The events' frames, and the texts that fill their gaps. */
  texts: string[]
  /** Equal events in a row: how many, their frame, the text of each gap, and the length of each piece in turn. */
  runs: [count: number, frame: number, gaps: number[], lengths: number[]][]
  /** Where it repeats a masked value of its request, and that value's place among them. */
  quotes?: [text: number, start: number, end: number, value: number][]
}

/** One attempt's tape, which all of its gateways share. */
export interface Tape {
  /** Must have resolved before the first call. */
  open(): Promise<void>
  begin(request: TapeRequest): TapedCall
}

export interface TapeRequest {
  caller: Caller
  format: string
  model: string
  /** All that can change the reply, by name. */
  content: Record<string, unknown>
  /** The variable of a key that the provider needs, if it is not set. */
  missingKey: string | null
}

export interface TapedCall {
  /** False if it is sure to go to the provider. */
  readonly mayReplay: boolean
  /**
   * Waits until the stored reply is due. `left` means that the caller has gone meanwhile, `live` that the provider must
   * answer, and `refused` that nobody may pay for that.
   */
  play(gone: AbortSignal, hangUp: AbortSignal): Promise<PlayedReply | 'left' | 'live' | 'refused'>
  /** How the call went when it was live. Null unless the tape has a reply to it. */
  readonly recordedTiming: CallTiming | null
  /** Says that the price of this replayed call is about to be charged, so that no budget pays it. */
  waive(costUsd: number): void
  /** The same for a guess at what its provider never stated. */
  waiveGuess(costUsd: number): void
  /** For the first live call after a replay: how many tokens its recorded twin read from the provider's cache. */
  readonly cachedBefore: number
  /** Says how much less this call would have cost with that cache. */
  noteColdCache(costUsd: number): void
  /** The provider no longer knows something of a replayed reply that this live call refers to. */
  noteForgotten(message: string): void
  /** Keeps the call. A provider's failure is not kept. */
  keep(reply: HeardReply | null, timing: CallTiming, firstMs: number): void
}

export interface CallTiming {
  readonly elapsedMs: number
  readonly longestSilenceMs: number
}

export interface PlayedReply {
  status: number
  headers: Record<string, string>
  body: AsyncIterable<Buffer>
  /** For a stream that comes at once: the same with each run of like events as one, and how many events fewer that is. */
  condensed?: { text: string; fewer: number }
}

export interface HeardReply {
  status: number
  headers: Record<string, string>
  text: string
  cachedTokens: number
}
