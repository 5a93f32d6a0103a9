import type { ModelChoice } from '../contracts/chat.ts'
import { pricerFor } from '../gateway/prices.ts'
import { sideUpstreamOf } from '../gateway/providers.ts'
import { ConfigError } from '../input/errors.ts'
import { unknownPrice } from './model-access.ts'
import type { SuitePlanning } from './planning.ts'

/** Checks that a judge's or a simulated user's model can be called, and held to the budget. */
export function checkSideModel({ model, base_url }: ModelChoice, planning: SuitePlanning): Promise<ModelChoice> {
  return planning.once(`side model ${model} ${base_url}`, async () => {
    const { budget, prices } = planning.declaration.config
    const upstream = sideUpstreamOf({ model, base_url }, planning.needsKeys)
    planning.noteKey(upstream)
    if (budget && !(await pricerFor(upstream, prices)).knows(upstream.id))
      throw new ConfigError(unknownPrice('"budget"', model))
    return { model, base_url }
  })
}

/** The suite's `verifier.model`. Undefined without one, or if it is at fault. */
export function verifierModelOf(planning: SuitePlanning): Promise<ModelChoice | undefined> {
  const { model, base_url } = planning.declaration.config.verifier ?? {}
  return planning.once('verifier model', async () =>
    model ? planning.check(['verifier', 'model'], () => checkSideModel({ model, base_url }, planning)) : undefined,
  )
}
