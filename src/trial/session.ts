import { chmodSync, lstatSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { SessionEnd } from '../contracts/harness.ts'
import type { Bind } from '../contracts/isolation.ts'
import type { Scene } from '../contracts/task.ts'
import { hostSecrets } from '../environments/host-secrets.ts'
import { changeIn } from '../files/pins.ts'
import type { ModelRoute } from '../gateway/index.ts'
import type { Attempt } from './attempt.ts'

/** Starts the agent once, on a scene and with its treatment. When this returns, none of its processes is left. */
export async function runSession(attempt: Attempt, scene: Scene, route: ModelRoute | null): Promise<SessionEnd> {
  const { suite, cell } = attempt.trial
  const { agent, harness, treatment } = cell
  const earlierChange = await changeIn(agent.pins)
  if (earlierChange) throw earlierChange
  const number = attempt.ends.length + 1
  const scratch = attempt.scratch
  const skillsBind: Bind = { host: join(scratch, `skills${number}`), at: '/aec/skills', writable: true }
  const state: Bind = { host: join(scratch, `state${number}`), at: '/state', writable: true }
  const skillsAt = suite.isolation.mapsPaths ? (skillsBind.at as string) : skillsBind.host
  const installed = await attempt.skills.install([...scene.skills, ...treatment.skills], skillsBind.host, skillsAt)
  const { skills } = installed
  if (!harness.stateless) mkdirSync(state.host)
  // An agent that closed its workspace must not void the trial by keeping its next session from starting.
  if (number > 1 && lstatSync(scene.workspace.host).isDirectory()) chmodSync(scene.workspace.host, 0o755)

  const box = await suite.isolation.open({
    scratch,
    binds: [scene.workspace, skillsBind, ...(harness.stateless ? [] : [state]), ...scene.binds],
    cwd: scene.workspace.host,
    programs: [...agent.installation.programs, ...scene.programs],
    bounds: agent.bounds,
    mounts: agent.mounts,
    hidden: suite.hidden,
    network: route?.network ?? agent.network,
    env: {
      ...scene.env,
      ...agent.env,
      ...hostSecrets(agent.secrets),
      ...route?.env,
      ...(scene.env.PYTHONPATH &&
        agent.env.PYTHONPATH && { PYTHONPATH: `${agent.env.PYTHONPATH}:${scene.env.PYTHONPATH}` }),
      ...(agent.model && { AEC_MODEL: route?.access.id ?? agent.model }),
      ...installed.env,
    },
    path: scene.path,
  })
  const session = {
    id: `session-${number}`,
    number,
    scene,
    instruction: treatment.instruction
      ? `${scene.instruction.trimEnd()}\n\n${treatment.instruction}\n`
      : scene.instruction,
    skills,
    skillsFolder: installed.folder,
    state: state.host,
    model: route?.access ?? null,
  }
  try {
    const end = await attempt.meter.time(() => harness.act(agent, session, box, attempt))
    const change = await changeIn(agent.pins)
    if (change) throw change.during(end)
    return end
  } finally {
    await box.close()
    for (const address of box.refused) attempt.refused.add(address)
    if (!harness.scansSkills) attempt.skills.checkAccessTimes(skills, join(scratch, 'probe'))
  }
}
