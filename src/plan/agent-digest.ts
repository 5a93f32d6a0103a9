import { dirname } from 'node:path'
import type { Bounds, IsolationMode } from '../contracts/isolation.ts'
import type { Agent, Pin } from '../contracts/plan.ts'
import { isSource } from '../environments/installation/imports.ts'
import { digestOf } from '../files/digest.ts'
import { offThread } from '../files/off-thread.ts'
import { ancestors, isWithin, trace } from '../files/paths.ts'
import { isSmall } from '../files/size.ts'
import { ConfigError } from '../input/errors.ts'
import { findAgentFiles } from './agent-files.ts'
import type { Arm } from './agents.ts'
import { digestContents } from './contents.ts'
import { shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { allBut, namedBy, pathsIn, reachOfServers } from './withheld.ts'

const threaded = offThread<{ findAgentFiles: typeof findAgentFiles }>('plan/agent-files.ts')

/** Covers an agent's settings, its version, and all that this arm can read of its files and mounts. */
export async function digestAgent(
  arm: Arm,
  mode: IsolationMode | undefined,
  planning: SuitePlanning,
): Promise<Pick<Agent, 'digest' | 'pins' | 'ownFiles' | 'bounds'>> {
  const { installation, name, env, options, mounts } = arm.agent
  const { files, programs } = installation
  const outer: Bounds = { root: arm.root, projects: planning.projects, withheld: [] }
  const own = await planning.shared.once(JSON.stringify([files, programs, outer]), async () => {
    const isBrief = isSmall(files.map((file) => (programs.includes(file) ? dirname(file) : file)))
    return isBrief ? findAgentFiles(files, programs, outer) : threaded.findAgentFiles(files, programs, outer)
  })
  const withheld = withheldFrom(arm, own.needed, planning)
  const isSeen = ({ file }: Pin): boolean =>
    files.includes(file) || !ancestors(file).some((above) => planning.hidden.has(above) || withheld.includes(above))
  const pins = own.pins.filter(isSeen)
  for (const { file } of pins) planning.dependencies.add(file)
  const read = [
    ...(await digestContents(mounts, planning, { kind: 'mount', withheld })),
    ...(await digestContents(own.folders, planning, { kind: 'root', withheld })),
  ]
  // A harness is in memory by now, so an edit cannot reach a trial.
  const loaded = await digestContents(arm.harnessFiles, planning, { kind: 'root' })
  // With no sandbox, an agent may keep its state beside its code, and that must not void its trial.
  const isFixed = ({ file }: Pin): boolean =>
    mode !== 'development_same_user' || isSource(file) || programs.includes(file)
  // As declared, not as resolved, so that the digest survives moving the project.
  const stated = { ...planning.declaration.config.agents?.[name], env, options }
  return {
    digest: digestOf([stated, installation.version, [...pins, ...read, ...loaded].map(({ digest }) => digest).sort()]),
    pins: [...pins, ...read.flatMap(({ pins }) => pins)].filter(isFixed),
    ownFiles: [...pins, ...[...read, ...loaded].flatMap(({ files }) => files)],
    bounds: { ...outer, withheld },
  }
}

/** What other treatments name and this arm's own settings do not, but for what is hidden from every arm already. */
function withheldFrom({ agent, treatment }: Arm, needed: string[], planning: SuitePlanning): string[] {
  const { skills = {}, neededSkills = [] } = agent.installation
  const shipped = neededSkills.flatMap((name) => skills[name] ?? []).map((folder) => trace(folder).real)
  const own = [...(planning.skillPaths.get(treatment) ?? []), ...shipped]
  const kept = [...own, ...pathsIn([agent.env, agent.options, agent.command, agent.mcpServers], planning)]
  const holdsNeeded = (path: string): boolean => needed.some((file) => isWithin(file, path))
  const { env, options, mcp_servers } = planning.treatments[treatment] ?? {}
  const given = [...pathsIn([env, options, mcp_servers], planning), ...reachOfServers(treatment, planning)]
  const isGiven = (path: string): boolean => given.some((folder) => isWithin(path, folder))
  const withheld = new Set<string>()
  for (const other of Object.keys(planning.treatments).filter((name) => name !== treatment)) {
    const skillPaths = [...(planning.skillPaths.get(other) ?? [])].filter((path) => !own.includes(path))
    const clash = skillPaths.find(holdsNeeded)
    if (clash) {
      const cause = `${shown(clash)} goes with a skill of the treatment "${other}", and is withheld from "${treatment}"`
      throw new ConfigError(`${cause}, but the agent needs it to start. Give the skill its own copy.`)
    }
    const named = [...namedBy(other, undefined, planning), ...reachOfServers(other, planning)].filter(
      (path) => !holdsNeeded(path) && !isGiven(path),
    )
    const visible = [...skillPaths, ...named].filter(
      (path) => !ancestors(path).some((above) => planning.hidden.has(above)),
    )
    for (const path of allBut(visible, kept)) withheld.add(path)
  }
  return [...withheld]
}
