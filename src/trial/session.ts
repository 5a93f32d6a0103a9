import { chmodSync, lstatSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { SessionEnd } from '../contracts/harness.ts'
import type { Bind } from '../contracts/isolation.ts'
import type { Scene, TaskContext } from '../contracts/task.ts'
import { hostSecrets } from '../environments/host-secrets.ts'
import { withAgentsServers } from '../environments/mcp-servers.ts'
import { changeIn } from '../files/pins.ts'
import type { ModelRoute } from '../gateway/index.ts'
import type { Attempt } from './attempt.ts'

/** Starts the agent once, on a scene and with its treatment. When this returns, none of its processes is left. */
export async function runSession(
  attempt: Attempt,
  context: TaskContext,
  scene: Scene,
  route: ModelRoute | null,
): Promise<SessionEnd> {
  const { cell } = attempt.trial
  const { agent, harness, treatment } = cell
  const { task } = attempt.turn
  const { environment } = context
  const earlierChange = await changeIn(agent.pins)
  if (earlierChange) throw earlierChange
  const number = attempt.ends.length + 1
  const scratch = attempt.scratch
  const skillsBind: Bind = { host: join(scratch, `skills${number}`), at: '/aec/skills', writable: true }
  const state: Bind = { host: join(scratch, `state${number}`), at: '/state', writable: true }
  const skillsAt = environment.pathOf(skillsBind)
  const installed = await attempt.skills.install([...scene.skills, ...treatment.skills], skillsBind.host, skillsAt)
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
  const session = {
    id: `session-${number}`,
    number,
    scene: withAgentsServers(scene, agent, box),
    instruction: treatment.instruction
      ? `${scene.instruction.trimEnd()}\n\n${treatment.instruction}\n`
      : scene.instruction,
    skills,
    skillsFolder: installed.folder,
    state: state.host,
    model: route?.access ?? null,
    solution,
  }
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
