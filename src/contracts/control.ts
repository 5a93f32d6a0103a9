import type { Usage } from './record.ts'
import type { Spent } from './summary.ts'

export const MAX_MESSAGE_LENGTH = 100_000

/** What a person sends to a running agent. ACP takes one prompt at a time, so it waits for the turn or cuts it short. */
export interface HumanMessage {
  text: string
  interrupt: boolean
}

export type Intervention = { kind: 'cancel' } | ({ kind: 'message' } & HumanMessage)

export interface AttemptState {
  attempt: number
  usage: Usage
  /** True while a session is open that takes messages. */
  listening: boolean
  /** The end of what its program has printed. */
  output: string
}

/** A running attempt, as its scheduler reaches it. Arguments and results are plain data. */
export interface AttemptHandle {
  /** Null if its worker does not answer. */
  state(): Promise<AttemptState | null>
  /** Records it, and hands a message on. False if the attempt cannot take it now. `Link.signal` does the cancelling. */
  intervene(intervention: Intervention): Promise<boolean>
}

/** What another process asks of a run that is going. */
export type ControlRequest = { kind: 'status' } | { kind: 'stop' } | (Intervention & { trial: string })

export interface ControlReply {
  /** Why the request was not carried out. */
  refusal: string | null
  status: LiveStatus
}

export interface LiveStatus {
  planned: number
  done: number
  spent_usd: number
  /** The same by suite, and by `suite/agent/treatment`. */
  charges: [key: string, charged: Omit<Spent, 'complete'>][]
  stopping: boolean
  running: RunningTrial[]
}

export interface RunningTrial {
  id: string
  seconds: number
  intervened: boolean
  /** Null before its first attempt, or if its executor does not say. */
  state: AttemptState | null
}
