import type { BaselineArm } from '../contracts/gate.ts'
import type { JsonObject } from '../contracts/json.ts'
import type { ArmManifest, SuiteManifest } from '../contracts/manifest.ts'
import { canonicalJson, isObject } from '../input/json.ts'

const MAX_VALUE = 80

export function describeArm({ config }: SuiteManifest, arm: ArmManifest): BaselineArm {
  const { agent, treatment, agent_digest, treatment_digest, version, files, rates } = arm
  const settings = {
    agent: { ...config.agents?.[agent], ...(version !== null && { version }) },
    treatment: config.treatments?.[treatment] ?? {},
    limits: config.limits ?? {},
  }
  return {
    agent,
    treatment,
    agent_digest,
    treatment_digest,
    settings: Object.fromEntries(flatten(settings, '')),
    files,
    rates,
  }
}

/** How one arm differs from another. A digest that differs where no setting does means that a file has. */
export function armChanges(from: BaselineArm, to: BaselineArm): string[] {
  const changes = settingChanges(from.settings, to.settings)
  const explained = (start: RegExp): boolean => changes.some((change) => start.test(change))
  const files = from.files && to.files ? fileChanges(from.files, to.files) : []
  if (files.length > 0) return [...changes, ...files]
  if (from.agent_digest !== to.agent_digest && !explained(/^(agent\.|treatment\.(env|options))/))
    changes.push("the agent's files or lock file")
  if (from.treatment_digest !== to.treatment_digest && !explained(/^treatment\./))
    changes.push("the treatment's skills or instruction files")
  return changes
}

export function settingChanges(from: JsonObject, to: JsonObject): string[] {
  return [...new Set([...Object.keys(from), ...Object.keys(to)])]
    .filter((key) => canonicalJson(from[key]) !== canonicalJson(to[key]))
    .map((key) => `${key} ${shown(from[key])} → ${shown(to[key])}`)
}

function fileChanges(from: Record<string, string>, to: Record<string, string>): string[] {
  return Object.keys({ ...from, ...to })
    .filter((path) => from[path] !== to[path])
    .map((path) => `${path}${from[path] === undefined ? ' (added)' : to[path] === undefined ? ' (removed)' : ''}`)
}

function flatten(value: JsonObject, prefix: string): [string, unknown][] {
  return Object.entries(value).flatMap(([key, item]): [string, unknown][] =>
    isObject(item) ? flatten(item, `${prefix}${key}.`) : [[prefix + key, item]],
  )
}

function shown(value: unknown): string {
  const text = JSON.stringify(value) ?? 'unset'
  return text.length > MAX_VALUE ? `${text.slice(0, MAX_VALUE)}…` : text
}
