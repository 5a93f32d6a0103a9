import type { Context } from '../contracts/context.ts'
import type { ModelAccess } from '../contracts/harness.ts'
import { upstreamOf } from './providers.ts'

/** What a box needs for its agent to reach the model. */
export interface ModelRoute {
  access: ModelAccess
  env: Record<string, string>
  network: string[]
  close(): Promise<void>
}

export async function openModelRoute({ trial }: Context): Promise<ModelRoute | null> {
  const upstream = trial.cell.harness.free ? null : upstreamOf(trial.cell.agent)
  if (!upstream) return null
  const { provider, id, baseUrl, key, keyVariables, urlVariables } = upstream
  return {
    access: { provider, id, baseUrl, keyVariable: keyVariables[0] },
    env: Object.fromEntries([
      ...keyVariables.map((name) => [name, key ?? 'none']),
      ...urlVariables.map((name) => [name, baseUrl]),
    ]),
    network: [new URL(baseUrl).host],
    close: async () => {},
  }
}
