import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import type { JsonObject } from '../../contracts/json.ts'
import type { AgentSettings } from '../../contracts/plan.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'
import { refinementMode } from '../refinement/index.ts'
import type { Setup } from '../setup.ts'
import { autonomousFlags } from './options.ts'

/** Prime's own folder, below the session's state. */
export const CONFIG_FOLDER = 'config'
const NOTHING_AMBIENT = ['--no-extensions', '--no-prompt-templates', '--no-themes', '--no-context-files', '--offline']

export interface PrimeLaunch {
  args: string[]
  env: Record<string, string>
}

/** Writes Prime's private configuration, and gives the flags and variables that both modes share. */
export function prepareLaunch(setup: Setup): PrimeLaunch {
  const { agent, session, box } = setup
  const { options, thinking = options.thinking } = agent
  const config = join(session.state, CONFIG_FOLDER)
  const sessions = join(session.state, 'sessions')
  for (const folder of [config, sessions]) mkdirSync(folder, { recursive: true })
  const frozen = refinementMode(agent) === 'candidate' ? { autoRefine: { enabled: false } } : {}
  writeFileSync(join(config, 'settings.json'), JSON.stringify({ ...asObject(options.settings), ...frozen }))
  writeFileSync(join(config, 'models.json'), JSON.stringify({ providers: providersOf(setup) }))

  const skills = skillFolders(setup)
  const args = [
    ...(agent.model ? ['--model', agent.model] : []),
    ...['--cwd', box.path(session.scene.workspace.host), '--session-dir', box.path(sessions), '--no-skills'],
    ...skills.flatMap((folder) => ['--skill', box.path(folder)]),
    ...NOTHING_AMBIENT,
    ...(thinking ? ['--thinking', String(thinking)] : []),
    ...autonomousFlags(options.autonomous),
  ]
  const { details = {} } = agent.installation
  const [kernel, runtime] = [details.kernel, details.runtime].map(asText).map((path) => path && box.path(path))
  // With a ready kernel Prime installs nothing, so its runtime and the code of Python skills have to be importable.
  const packages = skills.filter((folder) => existsSync(join(folder, 'pyproject.toml')))
  const imports = [
    session.scene.env.PYTHONPATH ?? agent.env.PYTHONPATH,
    runtime,
    ...packages.map((folder) => `${box.path(folder)}/src`),
  ]
  const env = {
    PRIME_AGENT_CODING_AGENT_DIR: box.path(config),
    PI_OFFLINE: '1',
    PI_SKIP_VERSION_CHECK: '1',
    PRIME_AGENT_KERNEL_PYTHON: kernel,
    PYTHONPATH: imports.filter(Boolean).join(delimiter),
    RLM_MAX_DEPTH: options.max_depth?.toString(),
  }
  return {
    args,
    env: Object.fromEntries(Object.entries(env).filter((pair): pair is [string, string] => Boolean(pair[1]))),
  }
}

/** The skills that are part of how Prime works. */
export function neededSkills(agent: AgentSettings): string[] {
  return refinementMode(agent) === 'discover' ? ['agent-message', 'refine'] : ['agent-message']
}

/** `--no-skills` removes even the needed skills, so those are put back. */
function skillFolders({ agent, session }: Setup): string[] {
  const restored = neededSkills(agent)
    .filter((name) => !session.skills.some((skill) => skill.name === name))
    .flatMap((name) => agent.installation.skills?.[`prime:${name}`] ?? [])
  return [...restored, ...session.skills.map(({ folder }) => folder)]
}

/** The user's definitions, with the trial's model pointed at the address that the session gives. */
function providersOf({ agent, session }: Setup): JsonObject {
  const declared = asObject(agent.options.providers)
  if (!session.model) return declared
  const { provider, id, baseUrl, keyVariable } = session.model
  const own = asObject(declared[provider])
  const models = asObjects(own.models)
  const unknownToPrime = {
    api: own.api ?? 'openai-completions',
    models: models.some((model) => model.id === id) ? models : [...models, { id }],
  }
  const route = {
    // Prime adds no API version to Google's address.
    baseUrl: provider === 'google' ? `${baseUrl.replace(/\/$/, '')}/v1beta` : baseUrl,
    apiKey: keyVariable,
  }
  return { ...declared, [provider]: { ...own, ...(provider === 'openai-compatible' && unknownToPrime), ...route } }
}
