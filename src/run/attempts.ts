import { setTimeout as sleep } from 'node:timers/promises'
import type { Executor, Link } from '../contracts/executor.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { ReplayOrder } from '../contracts/replay.ts'
import { dropUnscored, shelveAttempt, shelveVerification } from '../evidence/attempts.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { offThread } from '../files/off-thread.ts'
import { blankRecord, invalid } from '../trial/record.ts'
import { CAUSES, nextTry } from '../validity/causes.ts'
import type { InvalidTrial } from '../validity/invalid-trial.ts'
import { hasUsableOutput } from './stored.ts'

const PROVIDER_BACKOFF_MS = 1000
const OTHER_BACKOFF_MS = 100
const MAX_BACKOFF_MS = 60_000

const writer = offThread<typeof import('../evidence/write-small.ts')>('evidence/write-small.ts', { quick: true })

export interface RunContext {
  run: string
  runId: string
  executor: Executor
  link: Link
  replay?: ReplayOrder
  /** Why no agent may start on this trial now, if so. */
  refusal(): InvalidTrial | null
  /** Throws if the run's folder is gone. */
  requireFolder(): void
}

/** Takes a trial from its stored record, if any, through its attempts to its last record. Each is committed as it ends. */
export async function attemptUntilSettled(
  trial: Trial,
  stored: TrialRecord | null,
  context: RunContext,
): Promise<TrialRecord> {
  const { link } = context
  let record =
    (hasUsableOutput(stored, trial) && (await verifyAgain(trial, stored, context))) ||
    (await runAgent(trial, stored, context))
  for (let retry = 0; retry < trial.suite.retries; retry++) {
    const code = record.evaluation.invalid_reason?.code
    if (!code || record.isolation.intervened) break
    const step = nextTry(code, record.frozen !== null)
    if (!step) break
    const base = CAUSES[code].owner === 'provider' ? PROVIDER_BACKOFF_MS : OTHER_BACKOFF_MS
    const delay = Math.min(MAX_BACKOFF_MS, base * 3 ** retry) * (0.75 + Math.random() / 2)
    await sleep(delay, undefined, { signal: link.signal }).catch(() => {})
    if (link.signal.aborted || (step === 'agent' && context.refusal())) break
    const next = step === 'scoring' ? await verifyAgain(trial, record, context) : await runAgent(trial, record, context)
    if (!next) break
    record = next
  }
  return record
}

async function runAgent(
  trial: Trial,
  stored: TrialRecord | null,
  { run, runId, executor, link, replay, refusal, requireFolder }: RunContext,
): Promise<TrialRecord> {
  // Its files are about to be moved, and must not be another run's.
  if (stored) requireFolder()
  const folder = trialFolder(run, trial.id)
  const job = { runId, trial, folder, attempt: shelveAttempt(folder, stored), previous: null, replay }
  const refused = refusal()
  const record = refused ? blankRecord(job, invalid(refused)) : ((await executor.run(job, link)) as TrialRecord)
  requireFolder()
  await commitRecord(run, record)
  dropUnscored(folder)
  return record
}

async function verifyAgain(
  trial: Trial,
  previous: TrialRecord,
  { run, runId, executor, link, replay, requireFolder }: RunContext,
): Promise<TrialRecord | null> {
  if (!previous.frozen?.rebuildable) return null
  const folder = trialFolder(run, trial.id)
  const record = await executor.run(
    { runId, trial, folder, attempt: shelveVerification(folder, previous), previous, replay },
    link,
  )
  requireFolder()
  if (record) await commitRecord(run, record)
  return record
}

export function commitRecord(run: string, record: TrialRecord): Promise<void> {
  return writer.writeRecordJson(trialFolder(run, record.trial_id), JSON.stringify(record))
}
