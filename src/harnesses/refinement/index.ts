import { mkdirSync, realpathSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import type { Context } from '../../contracts/context.ts'
import type { Installation } from '../../contracts/harness.ts'
import type { AgentSettings } from '../../contracts/plan.ts'
import { REFINEMENT_MODES, STATE_FILE } from '../../contracts/refinement.ts'
import { ConfigError } from '../../input/errors.ts'
import { asObjects, canonicalJson, parseObject } from '../../input/json.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { findAgentFiles, readAgentFiles } from '../agent-files.ts'
import { logsOf, type Setup } from '../setup.ts'
import { formatCandidate, readCandidate } from './candidate.ts'
import { type Entry, entriesOf, keyOf, stateOf } from './entries.ts'

/** The `options` of every harness whose agent keeps a `harness_state.json`. */
export const refinementOptions = {
  refinement: { enum: REFINEMENT_MODES },
  candidate: { type: 'string', minLength: 1, expected: 'the path of a candidate file' },
}

/** What a trial's sessions have written so far. No session is given it; it only makes up the trial's candidate. */
const discovered = new WeakMap<Context, Map<string, Entry>>()

export function refinementMode({ options }: AgentSettings): (typeof REFINEMENT_MODES)[number] {
  return REFINEMENT_MODES.find((mode) => mode === options.refinement) ?? 'capture'
}

/** Checks the mode and its candidate, which becomes part of the agent's digest. */
export function withCandidate(agent: AgentSettings, installation: Installation): Installation {
  const mode = refinementMode(agent)
  const file = candidateFile(agent)
  if (file === null) {
    if (mode !== 'candidate') return installation
    throw new ConfigError('"refinement: candidate" needs the option "candidate", the path of a candidate file')
  }
  if (mode === 'capture') throw new ConfigError('the option "candidate" needs "refinement: candidate" or "discover"')
  const details = { ...installation.details, candidate: readCandidate(file) }
  return { ...installation, files: [...installation.files, file], details }
}

/**
 * Installs the candidate in `home`, the agent's own folder below the session's state. Call the returned function when
 * the agent has gone, saying whether it announced a refinement: it applies the mode, and gives the fault, if any.
 */
export function beginRefinement(setup: Setup, home: string): (refined: boolean) => Promise<InvalidTrial | null> {
  const { agent, session, context } = setup
  const root = realpathSync(session.state)
  const candidate = agent.installation.details?.candidate as Entry[] | undefined
  if (candidate) {
    const file = join(root, home, STATE_FILE)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, JSON.stringify(stateOf(candidate), null, 2))
  }
  const installed = candidate ? entriesOf(stateOf(candidate), 'global') : []
  return async (refined) => {
    const mode = refinementMode(agent)
    const left = collect(root, home)
    const logs = logsOf('refinement', session)
    for (const { path, bytes } of left.files) context.evidence.log(`${logs}/state/${path}`).write(bytes)
    if (mode === 'discover') {
      const all = discovered.get(context) ?? new Map<string, Entry>()
      discovered.set(context, all)
      for (const entry of left.entries) all.set(keyOf(entry), entry)
      const file = join(context.scratch, 'candidate.yaml')
      writeFileSync(file, formatCandidate([...all.values()]))
      await context.evidence.keep('refinement/candidate.yaml', file)
    }
    if (mode !== 'candidate') return null
    const drift =
      refined || left.refined ? 'the agent ran a refinement' : (difference(installed, left.entries) ?? edit(setup))
    return drift ? new InvalidTrial('candidate_changed', `the candidate changed during the trial: ${drift}`) : null
  }
}

function candidateFile({ options, folder }: AgentSettings): string | null {
  return typeof options.candidate === 'string' ? resolve(folder, options.candidate) : null
}

function collect(
  root: string,
  home: string,
): { files: { path: string; bytes: Buffer }[]; entries: Entry[]; refined: boolean } {
  const files = readAgentFiles(findAgentFiles(root).files.filter(({ path }) => path.endsWith(`/${STATE_FILE}`)))
  const states = files.map(({ path, bytes }) => ({ path, state: parseObject(String(bytes)) ?? {} }))
  return {
    files,
    entries: states.flatMap(({ path, state }) => entriesOf(state, path.startsWith(`${home}/`) ? 'global' : 'local')),
    refined: states.some(({ state }) => asObjects(state.refinements).length > 0),
  }
}

function difference(before: Entry[], after: Entry[]): string | null {
  const was = new Map(before.map((entry) => [keyOf(entry), canonicalJson(entry)]))
  const written = after.find((entry) => was.get(keyOf(entry)) !== canonicalJson(entry))
  if (written) return `${keyOf(written)} was ${was.has(keyOf(written)) ? 'edited' : 'added'}`
  for (const entry of after) was.delete(keyOf(entry))
  const [removed] = was.keys()
  return removed ? `${removed} was removed` : null
}

function edit({ agent }: Setup): string | null {
  try {
    const now = readCandidate(candidateFile(agent) ?? '')
    if (canonicalJson(now) === canonicalJson(agent.installation.details?.candidate)) return null
  } catch {
    // A file that can no longer be read has changed too.
  }
  return 'its file was edited'
}
