import { existsSync } from 'node:fs'
import { ConfigError } from '../contracts/errors.ts'
import type { Harness } from '../contracts/harness.ts'
import { canonicalJson } from '../contracts/json.ts'
import type { Agent, AgentSettings } from '../contracts/plan.ts'
import { isSecret } from '../contracts/providers.ts'
import type { AgentConfig, TreatmentConfig } from '../contracts/suite-schema.ts'
import { type KeyPath, violations } from '../contracts/validate.ts'
import { digestOf } from '../evidence/digest.ts'
import { upstreamOf } from '../gateway/providers.ts'
import { loadHarness } from '../harnesses/index.ts'
import { installationOf } from '../isolation/index.ts'
import { digestContents, lockFilesAbove } from './contents.ts'
import { planGrants } from './grants.ts'
import { checkModelAccess } from './model-access.ts'
import { absolute, isPath } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

const NO_OPTIONS = { type: 'object', additionalProperties: false, properties: {} }

/** An agent as one treatment sets it up. */
export interface Arm {
  agent: Agent
  harness: Harness
  treatment: string
}

/** One agent under each treatment. Arms that are at fault are left out. */
export async function planArms(
  name: string,
  declared: AgentConfig,
  treatments: [string, TreatmentConfig][],
  planning: SuitePlanning,
): Promise<Arm[]> {
  const path = ['agents', name]
  const folder = planning.declaration.folderOf('agents')
  const base: AgentSettings = {
    name,
    harness: declared.harness,
    model: declared.model ?? null,
    base_url: declared.base_url ?? null,
    gateway: declared.gateway ?? true,
    allow: { models: [], hosted_tools: [], ...declared.allow },
    command:
      declared.command?.map((item, index) =>
        resolveItem(String(item), folder, [...path, 'command', index], planning),
      ) ?? null,
    env: {},
    options: {},
    folder,
    ...planGrants(declared, path, folder, planning),
  }
  const reference = isPath(declared.harness) ? absolute(folder, declared.harness) : declared.harness
  const loaded = await planning.check([...path, 'harness'], () =>
    planning.shared.once(`harness ${reference}`, () => loadHarness(reference)),
  )
  if (!loaded) return []
  const { harness } = loaded
  const upstream = harness.free
    ? null
    : await planning.check([...path, 'model'], () => upstreamOf(base, planning.shared.needsSecrets))
  if (upstream && isSecret(upstream.key)) planning.secretValues.add(upstream.key)
  if (!harness.free && upstream !== undefined) await checkModelAccess(base, harness, upstream, planning)

  const arms: Arm[] = []
  for (const [treatment, overrides] of treatments) {
    const env = Object.entries({ ...declared.env, ...overrides.env }).map(([key, value]) => [key, String(value)])
    const own = harness.free ? declared.options : { ...declared.options, ...overrides.options }
    const settings: AgentSettings = { ...base, env: Object.fromEntries(env), options: own ?? {} }
    const faults = violations(harness.options ?? NO_OPTIONS, settings.options)
    for (const { path: inner, message, atKey } of faults) {
      const owner = String(inner[0]) in (overrides.options ?? {}) ? ['treatments', treatment] : path
      planning.fault(
        [...owner, 'options', ...inner],
        `in the options of the "${declared.harness}" harness: ${message}`,
        atKey,
      )
    }
    if (faults.length > 0) continue
    const agent = await planning.check(declared.command ? [...path, 'command'] : path, () =>
      preflight(settings, declared, loaded, planning),
    )
    if (agent) arms.push({ agent, harness, treatment })
  }
  return arms
}

async function preflight(
  settings: AgentSettings,
  declared: AgentConfig,
  { harness, files }: { harness: Harness; files: string[] },
  planning: SuitePlanning,
): Promise<Agent> {
  for (const [name, value] of Object.entries(settings.env)) {
    if (planning.secretValues.has(value))
      throw new ConfigError(`"env" is recorded, and ${name} holds a secret. Name it in "secrets".`)
  }
  const installation = await planning.shared.once(`preflight ${canonicalJson(settings)}`, () =>
    harness.preflight(settings),
  )
  const own = installation.files.flatMap((file) => {
    if (!installation.programs.includes(file)) return [file]
    const imported = planning.shared.once(`program ${file}`, () => installationOf(file).files)
    return [file, ...imported, ...(/\.[cm]?[jt]s$/.test(file) ? lockFilesAbove(file) : [])]
  })
  // As declared, not as resolved, so that the digest survives moving the project.
  const stated = { ...declared, env: settings.env, options: settings.options }
  const contents = digestContents([...files, ...own, ...settings.mounts], planning).sort()
  return { ...settings, installation, digest: digestOf([stated, installation.version, contents]) }
}

function resolveItem(item: string, folder: string, path: KeyPath, planning: SuitePlanning): string {
  if (!/^\.\.?\//.test(item)) return item
  const resolved = absolute(folder, item)
  if (path.at(-1) !== 0 && !existsSync(resolved))
    planning.fault(path, `"${item}" does not exist (looked at ${resolved})`)
  return resolved
}
