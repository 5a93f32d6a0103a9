import type { AgentConfig } from '../contracts/agent-schema.ts'
import type { Harness, Installation } from '../contracts/harness.ts'
import type { Agent, AgentSettings } from '../contracts/plan.ts'
import { absolute } from '../files/absolute.ts'
import { upstreamOf } from '../gateway/providers.ts'
import { ratesOf } from '../gateway/rates.ts'
import { loadHarness } from '../harnesses/index.ts'
import { ConfigError } from '../input/errors.ts'
import { canonicalJson } from '../input/json.ts'
import { violations } from '../input/validate.ts'
import { resolveCommand } from './command.ts'
import { planGrants, planRoot } from './grants.ts'
import { withMcpServers } from './mcp-servers.ts'
import { checkModelAccess } from './model-access.ts'
import { isPath } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

const NO_OPTIONS = { type: 'object', additionalProperties: false, properties: {} }

/** An agent as one treatment sets it up. */
export interface Arm {
  agent: Omit<Agent, 'digest' | 'pins' | 'ownFiles' | 'bounds'>
  /** The real path of its declared `root`. */
  root: string | null
  harness: Harness
  /** The code of a user's own harness. */
  harnessFiles: string[]
  treatment: string
}

/** One agent under each treatment. Arms that are at fault are left out. */
export async function planArms(name: string, declared: AgentConfig, planning: SuitePlanning): Promise<Arm[]> {
  const path = ['agents', name]
  const folder = planning.declaration.folderOf('agents')
  const base: AgentSettings = {
    name,
    harness: declared.harness,
    model: declared.model ?? null,
    thinking: declared.thinking,
    base_url: declared.base_url ?? null,
    gateway: declared.gateway ?? true,
    allow: { models: [], hosted_tools: [], ...declared.allow },
    command: declared.command ? resolveCommand(declared.command, folder, [...path, 'command'], planning) : null,
    env: {},
    options: {},
    folder,
    ...planGrants(declared, path, folder, planning),
  }
  const root = planRoot(declared.root, [...path, 'root'], folder, planning)
  const reference = isPath(declared.harness) ? absolute(folder, declared.harness) : declared.harness
  const loaded = await planning.check([...path, 'harness'], () =>
    planning.shared.once(`harness ${reference}`, () => loadHarness(reference)),
  )
  if (!loaded) return []
  const { harness, files: harnessFiles } = loaded
  checkThinking(base, harness, planning)
  const { agentsNeedNoKey } = planning.declaration
  const upstream = harness.free
    ? null
    : await planning.check([...path, 'model'], () => upstreamOf(base, planning.needsKeys && !agentsNeedNoKey))
  if (upstream) planning.noteKey(agentsNeedNoKey ? { ...upstream, missingKey: null } : upstream)
  if (!harness.free && upstream !== undefined) await checkModelAccess(base, harness, upstream, planning)

  const { gate, prices } = planning.declaration.config
  const rates = upstream && gate?.baseline ? await ratesOf(upstream, prices) : undefined
  const arms: Arm[] = []
  for (const [treatment, overrides] of Object.entries(planning.treatments)) {
    const env = Object.entries({ ...declared.env, ...overrides.env }).map(([key, value]) => [key, String(value)])
    const own = harness.free ? declared.options : { ...declared.options, ...overrides.options }
    const settings: AgentSettings = { ...base, env: Object.fromEntries(env), options: own ?? {} }
    if (!checkOptions(settings, harness, treatment, planning)) continue
    const installation = await planning.check(declared.command ? [...path, 'command'] : path, () =>
      preflight(settings, harness, planning),
    )
    if (!installation) continue
    const files = root ? [...installation.files, root] : installation.files
    arms.push({
      agent: await withMcpServers(
        { ...settings, installation: { ...installation, files }, rates },
        harness,
        treatment,
        planning,
      ),
      root,
      harness,
      harnessFiles,
      treatment,
    })
  }
  return arms
}

function checkThinking(agent: AgentSettings, harness: Harness, planning: SuitePlanning): void {
  const levels = harness.thinkingLevels?.(agent) ?? []
  if (!agent.thinking || levels.includes(agent.thinking)) return
  const which = `the "${agent.harness}" harness${agent.model ? ` with ${agent.model}` : ''}`
  const cause =
    levels.length > 0
      ? `takes "thinking" as ${levels.join(', ')}; found "${agent.thinking}"`
      : 'has no setting for "thinking"'
  planning.fault(['agents', agent.name, 'thinking'], `${which} ${cause}`)
}

/** A fault is placed at the treatment if that set the option, and otherwise at the agent. */
function checkOptions(agent: AgentSettings, harness: Harness, treatment: string, planning: SuitePlanning): boolean {
  const overridden = planning.treatments[treatment]?.options ?? {}
  const faults = violations(harness.options ?? NO_OPTIONS, agent.options)
  for (const { path, message, atKey } of faults) {
    const owner = String(path[0]) in overridden ? ['treatments', treatment] : ['agents', agent.name]
    planning.fault(
      [...owner, 'options', ...path],
      `in the options of the "${agent.harness}" harness: ${message}`,
      atKey,
    )
  }
  return faults.length === 0
}

function preflight(settings: AgentSettings, harness: Harness, planning: SuitePlanning): Promise<Installation> {
  for (const [name, value] of Object.entries(settings.env)) {
    if (planning.secretValues.has(value))
      throw new ConfigError(`"env" is recorded, and ${name} holds a secret. Name it in "secrets".`)
  }
  return planning.shared.once(`preflight ${canonicalJson(settings)}`, () => harness.preflight(settings))
}
