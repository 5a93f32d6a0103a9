import { existsSync, mkdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { Harness } from '../contracts/harness.ts'
import type { Bind } from '../contracts/isolation.ts'
import type { Episode, Task } from '../contracts/task.ts'
import { runAgentProgram } from '../environments/agent-program.ts'
import { copySkills } from '../evidence/copy-skills.ts'
import { digestOf } from '../files/digest.ts'
import { isWithin } from '../files/paths.ts'
import { declaredEnv } from './declared-env.ts'
import { digestFileSet, type FileSet, writeFileSet } from './file-set.ts'
import { type FrozenWorkspace, freezeWorkspace, thawWorkspace } from './freeze.ts'
import { type Package, readPackage } from './package.ts'
import { pathRewriter } from './path-rewriter.ts'
import { verifyWorkspace } from './verify.ts'
import { imageVariables, stageWorkspace } from './workspace.ts'

const INTERPRETERS: Record<string, string> = { 'solve.sh': 'bash', 'solve.py': 'python3', 'solve.mjs': 'node' }

export function loadArtefactTask(folder: string): Task<FrozenWorkspace> {
  const pack = readPackage(folder)
  const { instruction, workdir, env, canonicalRefs, agentSeconds, verifierSeconds } = pack
  const real = realpathSync(folder)
  const linkedFrom = (set: FileSet): string[] =>
    [...set.values()].map(({ file }) => file).filter((file) => !isWithin(file, real))
  return {
    id: pack.id,
    kind: 'artefact',
    digest: digestOf([
      instruction,
      digestFileSet(pack.staged),
      workdir,
      env,
      canonicalRefs,
      agentSeconds,
      ...ifAny(pack.emptyFolders),
      ...ifAny(pack.agentEnv),
    ]),
    verifierDigest: digestOf([digestFileSet(pack.tests), verifierSeconds, ...ifAny(pack.verifierEnv)]),
    solutionDigest: [digestFileSet(pack.solution), ...ifAny(pack.solutionEnv).map(digestOf)].join(),
    asksFor: (name) => asksFor(pack, name),
    unbuilt: pack.unbuilt,
    files: [folder, ...linkedFrom(pack.tests), ...linkedFrom(pack.solution)],
    linked: linkedFrom(pack.staged),
    folder,
    limits: { time: agentSeconds },
    reference: pack.solver ? solutionHarness(pack.solver) : undefined,
    open: async (context) => openEpisode(pack, context),
    verify: (frozen, context) => verifyWorkspace(pack, frozen.state, context),
    thaw: (record, trialFolder, context) => thawWorkspace(pack, record, trialFolder, context),
  }
}

/** What a package does not use stays out of its digests, so that stored results and baselines keep theirs. */
function ifAny(part: object): object[] {
  return Object.keys(part).length > 0 ? [part] : []
}

function openEpisode(pack: Package, context: Context): Episode<FrozenWorkspace> {
  const workspace = stageWorkspace(pack, context, 'workspace')
  const { bind, outside, instruction } = workspace
  // Not part of staging, which thawing shares: a folder that is still empty comes back with the output.
  for (const path of pack.emptyFolders) mkdirSync(join(bind.host, path), { recursive: true })
  const { agent } = context.trial.cell
  const solution = agent.harness === 'oracle' ? solutionBinds(pack, context) : []
  const binds = [...outside, ...solution]
  const rewrite = pathRewriter(context.trial.suite.isolation, [bind, ...binds])
  if (solution.length > 0) writeFileSet(pack.solution, solutionFolder(context), rewrite)
  const table = { ...pack.agentEnv, ...(solution.length > 0 && pack.solutionEnv) }
  const declared = declaredEnv(table, agent.secrets, rewrite, context.evidence)
  const scene = {
    instruction,
    workspace: bind,
    interactive: false,
    skills: [],
    binds,
    programs: [],
    ...imageVariables(pack, rewrite, declared),
    mcpServers: [],
  }
  return {
    next: async (last) => (last ? null : scene),
    freeze: (finalText) => freezeWorkspace(pack, workspace, finalText, context),
  }
}

/** The skills are copied, since the package's own path may not be fit to stand in a rewritten script. */
function solutionBinds({ folder, skillPlaces }: Package, context: Context): Bind[] {
  const [skills, host] = [join(folder, 'environment', 'skills'), join(context.scratch, 'solution-skills')]
  const places = existsSync(skills) ? skillPlaces : []
  if (places.length > 0) copySkills(skills, host)
  return [{ host: solutionFolder(context), at: '/solution' }, ...places.map((at) => ({ host, at }))]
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

/** What an image installs is a tool, whoever names it. Where it installs anything, so may be what a staged file imports. */
function asksFor({ instruction, staged, unbuilt }: Package, name: string): boolean {
  const word = new RegExp(`(?<![a-z\\d])${name.replace(/[^a-z\d]/gi, '.')}(?![a-z\\d])`, 'i')
  const installs = unbuilt.filter((step) => /\binstall\b/.test(step))
  const texts = installs.length > 0 ? [] : [...staged.values()].map(({ text }) => text ?? '')
  const names = (text: string): boolean => word.test(text)
  return [instruction, ...staged.keys(), ...texts].some(names) && !installs.some(names)
}
