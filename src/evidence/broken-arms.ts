import type { TrialRecord } from '../contracts/record.ts'
import { areOneModel } from '../providers/model-names.ts'

/** An arm whose rewards say nothing about its agent. */
export interface BrokenArm {
  suite: string
  arm: string
  /** The check that it fails, as the end of a test's name. */
  check: 'starts' | 'has one model'
  message: string
}

/** Finds arms whose set-up is broken: no trial ever got going, or several models answered under one name. */
export class BrokenArms {
  /** The first trial of each arm in which none has got going so far. Null once one has. */
  readonly #firstIdle = new Map<string, TrialRecord | null>()
  /** By arm and then by the model that was asked for, the models that answered in valid trials. */
  readonly #served = new Map<string, Map<string, Set<string>>>()
  #suite = ''

  add(record: TrialRecord | null): void {
    if (!record) return
    this.#suite = record.suite
    const arm = `${record.agent.name}/${record.treatment.name}`
    if (gotGoing(record)) this.#firstIdle.set(arm, null)
    if (!record.evaluation.valid) return
    if (!this.#firstIdle.has(arm)) this.#firstIdle.set(arm, record)
    const served = this.#served.get(arm) ?? new Map<string, Set<string>>()
    this.#served.set(arm, served)
    for (const [asked, names] of Object.entries(record.usage.served_for ?? {}))
      served.set(asked, new Set([...(served.get(asked) ?? []), ...names]))
  }

  list(): BrokenArm[] {
    const suite = this.#suite
    const idle = [...this.#firstIdle].flatMap(([arm, record]): BrokenArm[] =>
      record ? [{ suite, arm, check: 'starts', message: describeIdle(arm, record) }] : [],
    )
    const mixed = [...this.#served].flatMap(([arm, served]) =>
      [...served]
        .filter(([, names]) => !areOneModel([...names]))
        .slice(0, 1)
        .map(([asked, names]): BrokenArm => {
          const found = `${arm} asked for "${asked}", and several models answered: ${[...names].sort().join(', ')}.`
          const advice = 'Have the server use one, or list the others in "allow.models" to measure the mix.'
          return { suite, arm, check: 'has one model', message: `${found} ${advice}` }
        }),
    )
    return [...idle, ...mixed]
  }
}

/** True if a trial shows that its arm's set-up works, whatever it scored. */
export function gotGoing({ outcome, usage, artefacts, evaluation }: TrialRecord): boolean {
  if (!evaluation.valid) return usage.source === 'gateway' && Boolean(usage.model_calls) && !usage.no_reply
  const hasOutput = artefacts.some(({ role }) => role === 'output')
  // Some tasks give part of their reward for doing nothing, so only work or a full score outweighs the lack of a reply.
  if (usage.no_reply) return evaluation.reward === 1 || (hasOutput && Boolean(evaluation.reward || usage.model_calls))
  const crashed = outcome.host_truncation === null && outcome.model_completion === null
  return !crashed || hasOutput || Boolean(usage.model_calls || evaluation.reward || outcome.task_termination !== null)
}

function describeIdle(arm: string, { usage, outcome, trial_id }: TrialRecord): string {
  const crashed = outcome.host_truncation === null && outcome.model_completion === null
  const exit = outcome.exit_code === null ? 'killed by a signal' : `exit code ${outcome.exit_code}`
  if (!usage.no_reply)
    return `every trial of ${arm} crashed (${exit}) with no output and no model call. See the logs of ${trial_id}.`
  const which = crashed ? `${trial_id}, which crashed (${exit})` : trial_id
  return `no trial of ${arm} got a usable reply from its model, so its set-up is broken. In ${which}, ${usage.no_reply}`
}
