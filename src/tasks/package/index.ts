import { join } from 'node:path'
import type { Episode, PreparedSolution, Task, TaskContext } from '../../contracts/task.ts'
import { runAgentProgram } from '../../environments/agent-program.ts'
import { declaredEnv } from '../../environments/declared-env.ts'
import { digestOf } from '../../files/digest.ts'
import { withoutCanary } from './canary.ts'
import { idOf } from './folder.ts'
import { mcpServerFor } from './mcp-servers.ts'
import { skillsIn } from './own-skills.ts'
import type { Scripts } from './read-files.ts'
import type { PackageTurn } from './read-package.ts'

const V1_AGENT_SECONDS = 600
const INTERPRETERS: Record<string, string> = { 'solve.py': 'python3', 'solve.mjs': 'node' }

/** What a package asks of its agent. `place` covers the settings of its environment. */
export function packageTask(pack: PackageTurn, place: object): Task<null> {
  const { folder, instruction, workspace, tests, solution, workdir, answer, agent } = pack
  const { env, resources, mcpServers } = pack.environment
  const restrictsWeb = pack.bansNetwork.web
  const internet = agent.network.length > 0 && agent.network
  return {
    id: idOf(folder),
    kind: 'artefact',
    digest: digestOf([
      instruction,
      workspace.digest,
      workdir,
      answer,
      agent.seconds,
      env,
      { ...place, ...resources, internet, ...(restrictsWeb && { restrictsWeb }) },
      ...mcpServers,
    ]),
    tags: pack.tags,
    instruction: withoutCanary(instruction),
    files: [folder, ...tests.linked, ...(solution?.linked ?? [])],
    linked: [...workspace.linked, ...(pack.stepFiles?.linked ?? [])],
    folder,
    limits: { ...(agent.seconds && { time: agent.seconds }), ...resources },
    mcpServers,
    internet: agent.network,
    restrictsWeb,
    solution: solution
      ? {
          digest: digestOf([solution.digest, pack.solutionEnv]),
          prepare: (context) => prepareSolution(pack, solution, context),
        }
      : undefined,
    open: (context) => openEpisode(pack, context),
  }
}

/** Describes a package of several steps as a whole. Only its steps are opened. */
export function taskOfSteps(steps: Task[], settings: unknown): Task {
  const first = steps[0] as Task
  const { time: _, ...limits } = first.limits
  const solutions = steps.map(({ solution }) => solution?.digest)
  return {
    ...first,
    digest: digestOf([steps.map(({ digest }) => digest), settings]),
    files: [...new Set(steps.flatMap(({ files }) => files))],
    linked: steps.flatMap(({ linked = [] }) => linked),
    limits,
    solution:
      first.solution && solutions.every(Boolean) ? { ...first.solution, digest: digestOf(solutions) } : undefined,
  }
}

/** The digests that version 1 gave a package's task and its tests. */
export function digestsV1(pack: PackageTurn): { task: string; tests: string }[] {
  const { instruction, workdir, canonicalRefs, agent, verifier, environment } = pack
  // It gave no task the internet, its MCP servers or an image.
  if (agent.network.length + verifier.network.length + environment.mcpServers.length > 0 || pack.containers) return []
  const ifAny = (part: object): object[] => (Object.keys(part).length > 0 ? [part] : [])
  return pack.v1.map((files) => {
    // With another workdir, it staged only what a Dockerfile copied.
    const [staged, emptyFolders] = workdir === '/workspace' ? [files.staged, files.emptyFolders] : [digestOf({}), []]
    return {
      task: digestOf([
        instruction,
        staged,
        workdir,
        {},
        canonicalRefs,
        agent.seconds ?? V1_AGENT_SECONDS,
        ...ifAny(emptyFolders),
        ...ifAny(environment.env),
      ]),
      tests: digestOf([files.tests, verifier.seconds, ...ifAny({ ...environment.env, ...verifier.env })]),
    }
  })
}

async function openEpisode(pack: PackageTurn, context: TaskContext): Promise<Episode<null>> {
  const { environment, secrets, evidence } = context
  const log = evidence.log('unset-variables.log')
  const { env, path } = declaredEnv(pack.environment.env, secrets, (text) => environment.relocate(text), log)
  const scene = {
    instruction: environment.relocate(withoutCanary(pack.instruction)),
    workspace: environment.workspace,
    interactive: false,
    skills: await skillsIn(environment, pack.environment.skillsDir),
    binds: [],
    programs: [],
    env,
    path,
    mcpServers: pack.environment.mcpServers.map((server) => mcpServerFor(server, env, context)),
    user: pack.agent.user,
  }
  return {
    next: async (last) => (last ? null : scene),
    finish: async () => ({ state: null, digest: '', termination: null }),
  }
}

async function prepareSolution(
  pack: PackageTurn,
  { source, entry }: Scripts,
  context: TaskContext,
): Promise<PreparedSolution> {
  const { environment, secrets, evidence } = context
  const { root, binds } = await environment.place({
    source,
    binds: [{ folder: 'solution', at: '/solution', writable: true }],
  })
  return {
    binds,
    ...declaredEnv(
      // As in Harbor.
      { DEBIAN_FRONTEND: 'noninteractive', ...pack.solutionEnv },
      secrets,
      (text) => environment.relocate(text, binds),
      evidence.log('unset-variables.log'),
    ),
    act: async (_agent, session, box, context) => {
      const script = box.path(join(root, 'solution', entry))
      const interpreter = INTERPRETERS[entry]
      const command = interpreter ? [interpreter, script] : environment.scriptCommand(script)
      return { ...(await runAgentProgram(command, session, box, context)), finalText: null }
    },
  }
}
