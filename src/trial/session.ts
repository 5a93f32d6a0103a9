import { chmodSync, lstatSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { SimulatedUser } from '../contracts/chat.ts'
import type { Session, SessionEnd } from '../contracts/harness.ts'
import type { Bind } from '../contracts/isolation.ts'
import type { Agent } from '../contracts/plan.ts'
import type { Scene, Task, TaskContext } from '../contracts/task.ts'
import { hostSecrets } from '../environments/host-secrets.ts'
import { withAgentsServers } from '../environments/mcp-servers.ts'
import { NO_BOX } from '../environments/text-only.ts'
import { changeIn } from '../files/pins.ts'
import type { ModelRoute } from '../gateway/index.ts'
import type { Attempt } from './attempt.ts'

/** Starts the agent once, on a scene and with its treatment. When this returns, none of its processes is left. */
export async function runSession(
  attempt: Attempt,
  context: TaskContext,
  scene: Scene,
  route: ModelRoute | null,
  user: SimulatedUser | undefined,
): Promise<SessionEnd> {
  const { agent, harness, treatment, environment } = attempt.trial.cell
  const number = attempt.ends.length + 1
  const session: Session = {
    id: `session-${number}`,
    number,
    scene,
    instruction: treatment.instruction
      ? `${scene.instruction.trimEnd()}\n\n${treatment.instruction}\n`
      : scene.instruction,
    skills: [...scene.skills, ...treatment.skills],
    skillsFolder: '',
    state: '',
    model: route?.access ?? null,
    user,
    solution: knownAnswerOf(attempt.turn.task, agent),
  }
  if (harness.noProcess || environment.isTextOnly)
    return attempt.meter.time(() => harness.act(agent, session, NO_BOX, attempt.context))
  return runInBox(attempt, context, session, route)
}

/** A row's known answer as a solution. */
function knownAnswerOf({ knownAnswers }: Task, { options }: Agent): Session['solution'] {
  const finalText = knownAnswers?.[options.answer === 'bad' ? 'bad' : 'good']
  if (finalText === undefined) return undefined
  return { act: async () => ({ finalText, completion: 'end_turn', providerError: null, exitCode: 0, sessions: [] }) }
}

async function runInBox(
  attempt: Attempt,
  context: TaskContext,
  given: Session,
  route: ModelRoute | null,
): Promise<SessionEnd> {
  const { scene, number } = given
  const { cell } = attempt.trial
  const { agent, harness } = cell
  const { task } = attempt.turn
  const { environment } = context
  const earlierChange = await changeIn(agent.pins)
  if (earlierChange) throw earlierChange
  const scratch = attempt.scratch
  const skillsBind: Bind = { host: join(scratch, `skills${number}`), at: '/aec/skills', writable: true }
  const state: Bind = { host: join(scratch, `state${number}`), at: '/state', writable: true }
  const skillsAt = environment.pathOf(skillsBind)
  const installed = await attempt.skills.install(given.skills, skillsBind.host, skillsAt)
  const { skills } = installed
  if (!harness.stateless) mkdirSync(state.host)
  // An agent that closed its workspace must not void the trial by keeping its next session from starting.
  if (number > 1 && lstatSync(scene.workspace.host).isDirectory()) chmodSync(scene.workspace.host, 0o755)

  const solution = harness.runsSolution ? await task.solution?.prepare(context) : undefined
  const box = await environment.openBox('agent', {
    binds: [skillsBind, ...(harness.stateless ? [] : [state]), ...scene.binds, ...(solution?.binds ?? [])],
    programs: [...agent.installation.programs, ...scene.programs],
    bounds: agent.bounds,
    mounts: agent.mounts,
    network: route?.network ?? agent.network,
    internet: task.internet,
    user: scene.user,
    env: {
      ...scene.env,
      ...solution?.env,
      ...agent.env,
      ...hostSecrets(agent.secrets),
      ...route?.env,
      ...(scene.env.PYTHONPATH &&
        agent.env.PYTHONPATH && { PYTHONPATH: `${agent.env.PYTHONPATH}:${scene.env.PYTHONPATH}` }),
      ...(agent.model && { AEC_MODEL: route?.access.id ?? agent.model }),
      ...(agent.thinking && { AEC_THINKING: agent.thinking }),
      ...installed.env,
    },
    path: [...(solution?.path ?? []), ...scene.path],
  })
  const placed = {
    scene: withAgentsServers(scene, agent, box),
    skills,
    skillsFolder: installed.folder,
    state: state.host,
  }
  const session = { ...given, ...placed, solution: solution ?? given.solution }
  try {
    const end = await attempt.meter.time(() => harness.act(agent, session, box, attempt.context), box)
    const change = await changeIn(agent.pins)
    if (change) throw change.during(end)
    return end
  } finally {
    await box.close()
    for (const address of box.refused) attempt.refused.add(address)
    for (const address of box.reached) if (address !== route?.host) attempt.reached.agent.add(address)
    if (!harness.scansSkills) attempt.skills.checkAccessTimes(skills, join(scratch, 'probe'))
  }
}
