import { BroadcastChannel } from 'node:worker_threads'
import { type BirpcReturn, createBirpc } from 'birpc'
import type { Fault, Place } from '../contracts/faults.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import type { Verdict } from '../results/cases.ts'

/** Names the channel between one worker and the host. */
export const CHANNEL_VARIABLE = 'AEC_POOL_CHANNEL'

/** Errors lose their fields between threads, so a user's faults travel as values. */
export type OrFaults<Value> = { value: Value } | { faults: Fault[] }

export interface SuiteCases {
  name: string
  place: Place
  trials: { id: string; place: Place }[]
  /** The gate's test case, which follows the trials. */
  gate: { name: string; place: Place } | null
}

export interface CaseResult {
  id: string
  verdict: Verdict
  /** Null for a trial that was not run. */
  facts: {
    started_at: string
    seconds: number
    valid: boolean
    reward: number | null
    cost_usd: number | null
    folder: string
  } | null
}

export interface TrialResult {
  record: TrialRecord | null
  verdict: Verdict
  folder: string
}

/** What a worker asks of the host, in Vitest's main process, where the scheduler is. */
export interface HostCalls {
  describe(file: string): Promise<OrFaults<SuiteCases[]>>
  /** Starts the trials that Vitest's filters have left. Each one's result comes as a `settle` call. */
  select(suite: string, ids: string[]): Promise<void>
  /** What fails the suite as a whole, once its trials have settled. */
  conclude(suite: string): Promise<string[]>
  /** The verdict of the suite's gate, once its trials have settled. */
  judge(suite: string): Promise<Verdict>
  /** Has watch mode run a test file again when one of these changes. */
  dependOn(file: string, paths: string[]): Promise<void>
  /** A hand-written test's trial. The key tells it from the file's other trials. */
  runTrial(file: string, key: string, options: TrialOptions): Promise<OrFaults<TrialResult>>
}

export interface WorkerCalls {
  settle(result: CaseResult): void
}

export function connect<Remote extends object, Local extends object>(
  name: string,
  local: Local,
): { remote: BirpcReturn<Remote, Local>; close(): void } {
  const channel = new BroadcastChannel(name)
  let open = true
  const remote = createBirpc<Remote, Local>(local, {
    post: (message) => open && channel.postMessage(message),
    on: (receive) => {
      channel.onmessage = (event) => receive((event as MessageEvent).data)
    },
    eventNames: ['settle' as keyof Remote],
    timeout: -1,
  })
  const close = (): void => {
    open = false
    channel.close()
  }
  return { remote, close }
}

/** What a hand-written test leaves in its `meta`: the suite of each trial that it got. */
export interface TrialMeta {
  aecSuites?: string[]
}
