import type { TrialRecord } from '../contracts/record.ts'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import { areOneModel, isSameModel } from '../providers/model-names.ts'
import { ServedTally } from './served-tally.ts'

/** An arm whose rewards say nothing about its agent. */
export interface BrokenArm {
  arm: string
  /** The check that it fails, as the end of a test's name. */
  check: 'starts' | 'has one model'
  message: string
}

/** Finds arms whose set-up is broken: no trial ever got going, or several models answered under one name. */
export class BrokenArms {
  /** The first trial of each arm in which none has got going so far. Null once one has. */
  readonly #firstIdle = new Map<string, TrialRecord | null>()
  /** By arm, the models that answered in its valid trials. */
  readonly #served = new Map<string, { agent: TrialRecord['agent']; tally: ServedTally }>()
  readonly #agents: SuiteConfig['agents']

  constructor({ agents }: SuiteConfig) {
    this.#agents = agents
  }

  add(record: TrialRecord | null): void {
    if (!record) return
    const arm = `${record.agent.name}/${record.treatment.name}`
    if (gotGoing(record)) this.#firstIdle.set(arm, null)
    if (!record.evaluation.valid) return
    if (!this.#firstIdle.has(arm)) this.#firstIdle.set(arm, record)
    if (!this.#served.has(arm)) this.#served.set(arm, { agent: record.agent, tally: new ServedTally() })
    this.#served.get(arm)?.tally.add(record.usage)
  }

  list(): BrokenArm[] {
    const broken: BrokenArm[] = []
    for (const [arm, record] of this.#firstIdle) {
      if (record) broken.push({ arm, check: 'starts', message: describeIdle(arm, record) })
    }
    for (const [arm, { agent, tally }] of this.#served) {
      const mix = findMix(tally, agent.model, this.#agents?.[agent.name]?.allow?.models ?? [])
      if (mix) broken.push({ arm, check: 'has one model', message: `${arm} ${mix}` })
    }
    return broken
  }
}

/** A side model is not what is measured, and the suite has agreed to a fallback that it allows. */
function findMix(tally: ServedTally, own: string | null, allowed: string[]): string | null {
  const ids = [own ?? '', ...allowed].map((model) => model.slice(model.indexOf('/') + 1))
  for (const { asked, served } of tally.list().filter(({ asked }) => ids.includes(asked))) {
    const isAgreed = (name: string): boolean => !isSameModel(name, asked) && ids.some((id) => isSameModel(id, name))
    if (areOneModel(served.filter((name) => !isAgreed(name)))) continue
    const advice = 'Have the server use one, or list the others in "allow.models" to measure the mix.'
    return `asked for "${asked}", and several models answered: ${served.join(', ')}. ${advice}`
  }
  return null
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
