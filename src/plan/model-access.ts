import type { Harness } from '../contracts/harness.ts'
import type { AgentSettings } from '../contracts/plan.ts'
import { grantsOfProvider } from '../gateway/bypass.ts'
import { pricerFor } from '../gateway/prices.ts'
import { idsAt, type Upstream } from '../gateway/providers.ts'
import type { KeyPath } from '../input/validate.ts'
import type { SuitePlanning } from './planning.ts'

/** Checks that nothing in an agent's settings defeats its gateway, and that its cost can be held to the suite's limits. */
export async function checkModelAccess(
  agent: AgentSettings,
  harness: Harness,
  upstream: Upstream | null,
  planning: SuitePlanning,
): Promise<void> {
  const { config } = planning.declaration
  const fault = (path: KeyPath, message: string): void => planning.fault(['agents', agent.name, ...path], message)
  const declared = config.agents?.[agent.name]
  const cap = config.limits?.cost_usd ? '"limits.cost_usd"' : config.budget ? '"budget"' : null
  if (!upstream) {
    for (const key of ['allow', 'base_url'] as const) {
      if (declared?.[key]) fault([key], `"${key}" is for the gateway, and this agent's calls do not pass through it`)
    }
    if (cap && agent.model && harness.statesCost === false)
      fault(['model'], `${cap} cannot be enforced: calls to "${agent.model}" go direct, and the agent reports no cost`)
    return
  }
  for (const [index, model] of agent.allow.models.entries()) {
    if (idsAt(upstream, [model]).length === 0)
      fault(['allow', 'models', index], `"${model}" is not a model of this agent's provider, "${upstream.provider}"`)
  }
  for (const name of upstream.urlVariables) {
    const message = `the gateway sets ${name}. Give the provider's address as "base_url".`
    if (declared?.env?.[name]) fault(['env', name], message)
    for (const [treatment, { env }] of Object.entries(planning.treatments)) {
      if (env?.[name]) planning.fault(['treatments', treatment, 'env', name], message)
    }
  }
  for (const entry of grantsOfProvider(agent.network, upstream).wider) {
    fault(
      ['network', agent.network.indexOf(entry)],
      `"${entry}" would let the agent reach ${new URL(upstream.baseUrl).host} past the gateway. List single hosts and ports, or set "gateway: false".`,
    )
  }
  if (!cap) return
  const pricer = await pricerFor(upstream, config.prices)
  for (const id of [upstream.id, ...idsAt(upstream, agent.allow.models)].filter((id) => !pricer.knows(id))) {
    fault(['model'], unknownPrice(cap, `${upstream.provider}/${id}`))
  }
}

export function unknownPrice(cap: string, model: string): string {
  return `${cap} cannot be enforced: the price of "${model}" is unknown. Give it in dollars for a million tokens, as in prices: { "${model}": { input: 3, output: 15 } }`
}
