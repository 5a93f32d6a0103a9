import { setTimeout as sleep } from 'node:timers/promises'
import type { InvalidCode, InvalidTrial } from '../contracts/errors.ts'
import type { Executor, Link } from '../contracts/executor.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { shelveAttempt, shelveVerification } from '../evidence/attempts.ts'
import { writeRecord } from '../evidence/run-folder.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { blankRecord, invalid } from '../trial/record.ts'
import { hasUsableOutput } from './stored.ts'

const NEVER_RETRIED: InvalidCode[] = ['cancelled', 'budget', 'no_solution', 'verifier_unhealthy', 'input_changed']
const PROVIDER_BACKOFF_MS = 1000
const OTHER_BACKOFF_MS = 100
const MAX_BACKOFF_MS = 60_000

export interface Course {
  run: string
  runId: string
  executor: Executor
  link: Link
  /** Why no agent may start on this trial now, if so. */
  refusal(): InvalidTrial | null
}

/** Takes a trial from its stored record, if any, through its attempts to its last record. Each is committed as it ends. */
export async function attemptUntilSettled(
  trial: Trial,
  stored: TrialRecord | null,
  course: Course,
): Promise<TrialRecord> {
  const { link } = course
  let record =
    (hasUsableOutput(stored, trial) && (await verifyAgain(trial, stored, course))) ||
    (await runAgent(trial, stored, course))
  for (let retry = 0; retry < trial.suite.retries; retry++) {
    const code = record.evaluation.invalid_reason?.code
    if (record.isolation.intervened) break
    if (!code || (NEVER_RETRIED.includes(code) && !(code === 'verifier_unhealthy' && record.frozen))) break
    const base = code === 'provider_error' ? PROVIDER_BACKOFF_MS : OTHER_BACKOFF_MS
    const delay = Math.min(MAX_BACKOFF_MS, base * 3 ** retry) * (0.75 + Math.random() / 2)
    await sleep(delay, undefined, { signal: link.signal }).catch(() => {})
    if (link.signal.aborted || (!record.frozen && course.refusal())) break
    // An agent whose output is frozen has had its turn.
    const next = record.frozen ? await verifyAgain(trial, record, course) : await runAgent(trial, record, course)
    if (!next) break
    record = next
  }
  return record
}

async function runAgent(
  trial: Trial,
  stored: TrialRecord | null,
  { run, runId, executor, link, refusal }: Course,
): Promise<TrialRecord> {
  const folder = trialFolder(run, trial.id)
  const job = { runId, trial, folder, attempt: shelveAttempt(folder, stored), previous: null }
  const refused = refusal()
  const record = refused ? blankRecord(job, invalid(refused)) : ((await executor.run(job, link)) as TrialRecord)
  writeRecord(run, record)
  return record
}

async function verifyAgain(
  trial: Trial,
  previous: TrialRecord,
  { run, runId, executor, link }: Course,
): Promise<TrialRecord | null> {
  const folder = trialFolder(run, trial.id)
  const record = await executor.run(
    { runId, trial, folder, attempt: shelveVerification(folder, previous), previous },
    link,
  )
  if (record) writeRecord(run, record)
  return record
}
