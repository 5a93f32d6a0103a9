import { randomBytes } from 'node:crypto'
import type { Context } from '../contracts/context.ts'
import { pricerFor } from './prices.ts'
import type { Upstream } from './providers.ts'
import { createGateway, type Gateway } from './server.ts'
import type { GatewaySettings } from './settings.ts'

type Opening = Partial<Omit<GatewaySettings, 'log'>> & Pick<GatewaySettings, 'caller' | 'upstream'> & { log: string }

/** A gateway with a token of its own. Unless told more, it lets through only calls to the upstream's model. */
export async function openGateway(context: Context, { log, ...settings }: Opening): Promise<Gateway> {
  const { evidence, meter, prices, tape } = context
  await tape?.open()
  return createGateway({
    token: `aec-${randomBytes(20).toString('hex')}`,
    models: [settings.upstream.id],
    sideModels: [],
    hostedTools: [],
    pricer: await pricerFor(settings.upstream, prices),
    meter,
    tape,
    log: evidence.log(log),
    onListen: (token) => evidence.addSecret(token),
    ...settings,
  })
}

/** In the form that the provider's own SDK takes. */
export function baseUrlOf({ api }: Upstream, host: string): string {
  return `http://${host}${api === 'openai' ? '/v1' : ''}`
}

/** The provider's usual variables, set to lead to the gateway. Those of the `secrets` that hold the real key get the token. */
export function variablesOf({ traffic }: Gateway, host: string, secrets: string[] = []): Record<string, string> {
  const { upstream, token } = traffic.settings
  return Object.fromEntries([
    ...tokenVariablesOf(upstream, secrets).map((name) => [name, token]),
    ...upstream.urlVariables.map((name) => [name, baseUrlOf(upstream, host)]),
  ])
}

export function tokenVariablesOf({ keyVariables, key }: Upstream, secrets: string[]): string[] {
  return [...keyVariables, ...secrets.filter((name) => process.env[name]?.trim() === key)]
}
