import { hash } from 'node:crypto'
import type { IsolationMode } from '../contracts/isolation.ts'
import type { Agent, Cell, Grants, Limits, TaskSetup, Treatment } from '../contracts/plan.ts'
import type { Task } from '../contracts/task.ts'
import { TEXT_ONLY } from '../environments/text-only.ts'
import { digestOf } from '../files/digest.ts'
import { digestAgent } from './agent-digest.ts'
import type { Arm } from './agents.ts'
import { digestContents } from './contents.ts'
import { resolveLimits } from './limits.ts'
import type { SuitePlanning } from './planning.ts'
import { isTextOnly, refusalFor, withinPolicy } from './task-needs.ts'
import { noteRefusals } from './tasks.ts'
import { planTreatments } from './treatments.ts'

/** Each task under each arm, with the digests that say whether an earlier result still stands. */
export async function planCells(
  tasks: TaskSetup[],
  arms: Arm[],
  verifier: Grants,
  mode: IsolationMode | undefined,
  planning: SuitePlanning,
): Promise<Cell[]> {
  // Treatments come first, because they hide their files, which are then no part of a mount's digest.
  const treatments = new Map<Arm, Treatment[]>()
  for (const arm of arms) treatments.set(arm, await planTreatments(arm, tasks, planning))
  const agents = new Map<Arm, Agent>()
  for (const arm of arms) {
    const digested = await planning.check(['agents', arm.agent.name], () => digestAgent(arm, mode, planning))
    if (digested) agents.set(arm, { ...arm.agent, ...digested })
  }
  const mounts = await planning.check(['verifier'], () => digestContents(verifier.mounts, planning))
  const granted = Object.entries(planning.declaration.config.verifier ?? {}).filter(
    ([key, value]) => key !== 'base_url' && value.length > 0,
  )
  const grantsWith = (way: 'digest' | 'withLf'): string =>
    digestOf([Object.fromEntries(granted), mounts?.map((mount) => mount[way])])
  const [grants, exactGrants] = [grantsWith('withLf'), grantsWith('digest')]

  const refusals: Pick<TaskSetup, 'task' | 'refusal'>[] = []
  const cells = tasks.flatMap((setup, index) => {
    const { task, scorers, reward, user, steps, check, place } = setup
    const { limits, limitsDigest } = limitsOf(task, planning)
    const rule = reward === null ? '' : planning.once(`rule ${JSON.stringify(reward)}`, () => digestOf(reward))
    const verifierDigest = hash('sha256', scorers.map(({ digest }) => digest).join() + grants + rule)
    const earlierDigests = earlierDigestsOf(setup, [...new Set([exactGrants, grants])])
    return [...agents].map(([arm, agent]) => {
      const treatment = treatments.get(arm)?.[index] as Treatment
      const solution = arm.harness.runsSolution ? (task.solution?.digest ?? JSON.stringify(task.knownAnswers)) : ''
      const environment = isTextOnly(setup, arm.harness) ? TEXT_ONLY : setup.environment
      const ownMode = environment.isTextOnly ? 'no_process' : mode
      const digest = hash(
        'sha256',
        [task.digest, agent.digest, treatment.digest, limitsDigest, ownMode, solution].join(),
      )
      const unfit = refusalFor(setup, agent, arm.harness)
      if (unfit) refusals.push({ task, refusal: unfit })
      // A literal, and no spread: that is several times as quick and small, which tells at a million.
      return {
        task,
        environment,
        scorers,
        reward,
        user,
        steps,
        check,
        place,
        refusal: setup.refusal ?? unfit,
        earlierDigests,
        agent: withinPolicy(agent, task),
        harness: arm.harness,
        treatment,
        limits,
        digest,
        verifierDigest,
      }
    })
  })
  noteRefusals(refusals, planning)
  return cells
}

/** Adds the verifier's grants, which version 1 took as they were on the disk, to a task's earlier digests. */
function earlierDigestsOf({ task, scorers, earlierDigests }: TaskSetup, grants: string[]): TaskSetup['earlierDigests'] {
  if (task.knownAnswers || (!earlierDigests && grants.length === 1)) return undefined
  const own =
    earlierDigests ?? scorers.map(({ digest }) => ({ version: 1, digest: task.digest, verifier_digest: digest }))
  const whole = own.flatMap((one) =>
    grants.map((granted) => ({ ...one, verifier_digest: hash('sha256', one.verifier_digest + granted) })),
  )
  return whole.length > 0 ? [...new Map(whole.map((one) => [JSON.stringify(one), one])).values()] : undefined
}

/** Prices count only under a cost limit, where they decide when a trial stops. */
function limitsOf(task: Task, { shared, declaration }: SuitePlanning): { limits: Limits; limitsDigest: string } {
  const { name, config } = declaration
  return shared.once(`limits ${name} ${JSON.stringify(task.limits)}`, () => {
    const limits = resolveLimits(task.limits, config.limits)
    return { limits, limitsDigest: digestOf(limits.cost_usd && config.prices ? [limits, config.prices] : limits) }
  })
}
