import { join } from 'node:path'
import type { Episode, PreparedSolution, Task, TaskContext } from '../../contracts/task.ts'
import { runAgentProgram } from '../../environments/agent-program.ts'
import { declaredEnv } from '../../environments/declared-env.ts'
import { digestOf } from '../../files/digest.ts'
import { idOf } from './folder.ts'
import type { Scripts } from './read-files.ts'
import type { Package } from './read-package.ts'

const INTERPRETERS: Record<string, string> = { 'solve.sh': 'bash', 'solve.py': 'python3', 'solve.mjs': 'node' }

/** What a package asks of its agent. `place` covers the settings of its environment. */
export function packageTask(pack: Package, place: object): Task<null> {
  const { folder, instruction, workspace, tests, solution, workdir, answer, agentSeconds, agentEnv, resources } = pack
  return {
    id: idOf(folder),
    kind: 'artefact',
    digest: digestOf([
      instruction,
      workspace.digest,
      workdir,
      answer,
      agentSeconds,
      agentEnv,
      { ...place, ...resources },
    ]),
    files: [folder, ...tests.linked, ...(solution?.linked ?? [])],
    linked: workspace.linked,
    folder,
    limits: { time: agentSeconds, ...resources },
    solution: solution
      ? {
          digest: digestOf([solution.digest, pack.solutionEnv]),
          prepare: (context) => prepareSolution(pack, solution, context),
        }
      : undefined,
    open: async (context) => openEpisode(pack, context),
  }
}

/** The digests that version 1 gave a package's task and its tests. */
export function digestsV1(pack: Package): { task: string; tests: string }[] {
  const { instruction, workdir, canonicalRefs, agentSeconds, agentEnv, verifierSeconds, verifierEnv } = pack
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
        agentSeconds,
        ...ifAny(emptyFolders),
        ...ifAny(agentEnv),
      ]),
      tests: digestOf([files.tests, verifierSeconds, ...ifAny(verifierEnv)]),
    }
  })
}

function openEpisode(pack: Package, { environment, secrets, evidence }: TaskContext): Episode<null> {
  const scene = {
    instruction: environment.relocate(pack.instruction),
    workspace: environment.workspace,
    interactive: false,
    skills: [],
    binds: [],
    programs: [],
    ...declaredEnv(pack.agentEnv, secrets, (text) => environment.relocate(text), evidence.log('unset-variables.log')),
    mcpServers: [],
  }
  return {
    next: async (last) => (last ? null : scene),
    finish: async () => ({ state: null, digest: '', termination: null }),
  }
}

async function prepareSolution(
  pack: Package,
  { source, entry }: Scripts,
  context: TaskContext,
): Promise<PreparedSolution> {
  const { environment, secrets, evidence } = context
  const { root, binds } = await environment.place({
    source,
    binds: [{ folder: 'solution', at: '/solution', writable: false }],
  })
  return {
    binds,
    ...declaredEnv(
      pack.solutionEnv,
      secrets,
      (text) => environment.relocate(text, binds),
      evidence.log('unset-variables.log'),
    ),
    act: async (_agent, session, box, context) => {
      const command = [INTERPRETERS[entry] ?? '', box.path(join(root, 'solution', entry))]
      return { ...(await runAgentProgram(command, session, box, context)), finalText: null }
    },
  }
}
