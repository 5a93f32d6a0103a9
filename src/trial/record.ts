import type { Job } from '../contracts/executor.ts'
import { type Evaluation, RECORD_SCHEMA, type TrialRecord } from '../contracts/record.ts'
import type { Redactor } from '../evidence/redactor.ts'
import { NO_USAGE } from '../evidence/spend.ts'
import type { InvalidTrial } from '../validity/invalid-trial.ts'
import type { Attempt } from './attempt.ts'
import { withReplay } from './tape.ts'

const MAX_ADDRESSES = 100

export function invalid({ code, message }: InvalidTrial): Evaluation {
  return {
    valid: false,
    reward: null,
    metrics: null,
    invalid_reason: { code, message },
    output_fault: null,
    details: null,
  }
}

/** An attempt's record, redacted. */
export function recordOf(attempt: Attempt, evaluation: Evaluation): TrialRecord {
  const { job, evidence, frozen, kept, scorersTime, steps } = attempt
  const blank = blankRecord(job, evaluation)
  const acted = job.previous ?? { ...blank, ...agentFacts(attempt, blank), artefacts: [], cuts: [] }
  const isAgents = ({ path }: { path: string }): boolean => !path.startsWith('logs/verifier')
  const intervened = acted.isolation.intervened || attempt.inbox.happened
  const record: TrialRecord = {
    ...acted,
    run_id: job.runId,
    attempt: job.attempt,
    task: blank.task,
    isolation: {
      ...acted.isolation,
      intervened,
      verifier_reached_hosts: listOf(attempt.reached.scorers),
      benchmark_valid: job.trial.suite.isolation.sealed && evaluation.valid && !intervened,
    },
    evaluation: { ...evaluation, usage: attempt.sideSpend.usage },
    ...(steps.length > 0 && { steps }),
    timing: {
      ...acted.timing,
      ended_at: blank.timing.ended_at,
      verifier_seconds: scorersTime && secondsOf(scorersTime.countedMs),
      verifier_seconds_given_back: secondsOf(scorersTime?.givenBackMs ?? 0) || undefined,
    },
    artefacts: [...acted.artefacts.filter(isAgents), ...kept.artefacts],
    frozen,
    cuts: [...acted.cuts.filter(isAgents), ...kept.cuts],
  }
  return redact(withReplay(record, attempt.tape, job.previous), evidence.redactor)
}

/** Only what an agent or a verifier can have worded. */
function redact(record: TrialRecord, redactor: Redactor): TrialRecord {
  const { agent, isolation, outcome, sessions, evaluation, cuts } = record
  const { provider_error } = outcome
  const { invalid_reason } = evaluation
  return {
    ...record,
    agent: redactor.fields(agent, ['version', 'model']),
    isolation: redactor.fields(isolation, [
      'refused_connections',
      'reached_hosts',
      'verifier_reached_hosts',
      'task_reached_hosts',
    ]),
    outcome: { ...outcome, provider_error: provider_error && redactor.fields(provider_error, ['message']) },
    sessions: sessions.map((session) =>
      redactor.fields(session, ['id', 'parent_session_id', 'parent_tool_call_id', 'end']),
    ),
    evaluation: {
      ...redactor.fields(evaluation, ['output_fault', 'details', 'metrics']),
      invalid_reason: invalid_reason && redactor.fields(invalid_reason, ['message']),
    },
    ...(record.steps && {
      steps: record.steps.map((step) => redactor.fields(step, ['output_fault', 'details', 'metrics'])),
    }),
    tools: redactor.fields(record, ['tools']).tools,
    cuts: cuts.map((cut) => redactor.fields(cut, ['path', 'reason'])),
  }
}

/** The record of a trial whose agent never started. */
export function blankRecord(
  { runId, trial, attempt }: Omit<Job, 'folder' | 'previous'>,
  evaluation: Evaluation,
): TrialRecord {
  const { task, agent, treatment, digest, verifierDigest } = trial.cell
  const code = evaluation.invalid_reason?.code
  const now = new Date().toISOString()
  return {
    schema: RECORD_SCHEMA,
    run_id: runId,
    trial_id: trial.id,
    suite: trial.suite.name,
    repetition: trial.repetition,
    attempt,
    digest,
    task: { id: task.id, kind: task.kind, digest: task.digest, verifier_digest: verifierDigest, tags: task.tags },
    agent: {
      name: agent.name,
      harness: agent.harness,
      model: agent.model,
      thinking: agent.thinking,
      version: agent.installation.version,
      digest: agent.digest,
    },
    treatment: {
      name: treatment.name,
      digest: treatment.digest,
      skills: treatment.skills.map(({ name, digest }) => ({ name, digest, read: null })),
    },
    environment: { kind: trial.cell.environment.kind },
    isolation: { mode: trial.suite.isolation.mode, benchmark_valid: false, intervened: false, refused_connections: [] },
    outcome: {
      task_termination: null,
      host_truncation: code === 'budget' || code === 'cancelled' ? code : null,
      model_completion: null,
      provider_error: null,
      exit_code: null,
    },
    sessions: [],
    evaluation,
    usage: NO_USAGE,
    timing: { started_at: now, ended_at: now, agent_seconds: null, verifier_seconds: null },
    artefacts: [],
    frozen: null,
    cuts: [],
  }
}

function agentFacts(
  { trial, meter, quota, ends, skills, tools, refused, reached, termination, startedAt, image }: Attempt,
  blank: TrialRecord,
): Partial<TrialRecord> {
  const last = ends.at(-1)
  const { model = blank.agent.model } = ends.find((end) => end.model !== blank.agent.model) ?? {}
  const spentNothing = trial.cell.harness.free || (!last && meter.usage.source === null)
  return {
    agent: { ...blank.agent, version: blank.agent.version ?? last?.version ?? null, model },
    treatment: { ...blank.treatment, skills: skills.records },
    environment: {
      ...blank.environment,
      image,
      limits: trial.cell.environment.isTextOnly ? undefined : quota.enforced,
    },
    isolation: {
      ...blank.isolation,
      refused_connections: listOf(refused) ?? [],
      reached_hosts: listOf(reached.agent),
      task_reached_hosts: listOf(reached.task),
    },
    outcome: {
      task_termination: termination,
      host_truncation: meter.truncation,
      model_completion: last?.completion ?? null,
      provider_error: last?.providerError ?? null,
      exit_code: last?.exitCode ?? null,
    },
    sessions: ends.flatMap((end) => end.sessions),
    tools: tools.counts,
    usage: spentNothing ? blank.usage : meter.usage,
    timing: {
      ...blank.timing,
      started_at: startedAt.toISOString(),
      agent_seconds: last ? secondsOf(meter.elapsedMs) : null,
      agent_seconds_given_back: secondsOf(meter.givenBackMs) || undefined,
    },
  }
}

function listOf(addresses: Set<string>): string[] | undefined {
  return addresses.size > 0 ? [...addresses].slice(0, MAX_ADDRESSES) : undefined
}

function secondsOf(milliseconds: number): number {
  return Math.round(milliseconds) / 1000
}
