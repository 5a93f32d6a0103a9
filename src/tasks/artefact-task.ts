import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { Harness } from '../contracts/harness.ts'
import type { Bind } from '../contracts/isolation.ts'
import type { Episode, Task } from '../contracts/task.ts'
import { digestOf } from '../evidence/digest.ts'
import { runAgentProgram } from '../isolation/run-program.ts'
import { digestFileSet, writeFileSet } from './file-set.ts'
import { type FrozenWorkspace, freezeWorkspace, thawWorkspace } from './freeze.ts'
import { type Package, readPackage } from './package.ts'
import { pathRewriter } from './path-rewriter.ts'
import { verifyWorkspace } from './verify.ts'
import { imageVariables, stageWorkspace } from './workspace.ts'

const INTERPRETERS: Record<string, string> = { 'solve.sh': 'bash', 'solve.py': 'python3', 'solve.mjs': 'node' }

export function loadArtefactTask(folder: string): Task<FrozenWorkspace> {
  const pack = readPackage(folder)
  const { instruction, workdir, env, canonicalRefs, agentSeconds, verifierSeconds } = pack
  return {
    id: pack.id,
    kind: 'artefact',
    digest: digestOf([instruction, digestFileSet(pack.staged), workdir, env, canonicalRefs, agentSeconds]),
    verifierDigest: digestOf([digestFileSet(pack.tests), verifierSeconds]),
    solutionDigest: digestFileSet(pack.solution),
    unbuilt: pack.unbuilt,
    files: [folder],
    linked: [pack.staged, pack.tests, pack.solution]
      .flatMap((set) => [...set.values()].map(({ file }) => file))
      .filter((file) => !file.startsWith(`${folder}/`)),
    folder,
    limits: { time: agentSeconds },
    reference: pack.solver ? solutionHarness(pack.solver) : undefined,
    open: async (context) => openEpisode(pack, context),
    verify: (frozen, context) => verifyWorkspace(pack, frozen.state, context),
    thaw: (record, trialFolder, context) => thawWorkspace(pack, record, trialFolder, context),
  }
}

function openEpisode(pack: Package, context: Context): Episode<FrozenWorkspace> {
  const workspace = stageWorkspace(pack, context, 'workspace')
  const { bind, outside, instruction } = workspace
  const { isolation } = context.trial.suite
  const binds = [...outside]
  if (context.trial.cell.agent.harness === 'oracle') {
    const solution: Bind = { host: solutionFolder(context), at: '/solution' }
    const skills = join(pack.folder, 'environment', 'skills')
    binds.push(solution, ...(existsSync(skills) ? pack.skillPlaces : []).map((at) => ({ host: skills, at })))
    writeFileSet(pack.solution, solution.host, pathRewriter(isolation, [bind, ...binds]))
  }
  const variables = imageVariables(pack, pathRewriter(isolation, [bind, ...binds]))
  const scene = {
    instruction,
    workspace: bind,
    interactive: false,
    skills: [],
    binds,
    programs: [],
    ...variables,
    mcpServers: [],
  }
  return {
    next: async (last) => (last ? null : scene),
    freeze: (finalText) => freezeWorkspace(pack, workspace, finalText, context),
  }
}

function solutionHarness(solver: string): Pick<Harness, 'act'> {
  return {
    act: async (_agent, session, box, context) => {
      const command = [INTERPRETERS[solver] ?? '', box.path(join(solutionFolder(context), solver))]
      return { ...(await runAgentProgram(command, session, box, context)), finalText: null }
    },
  }
}

function solutionFolder({ scratch }: Context): string {
  return join(scratch, 'solution')
}
