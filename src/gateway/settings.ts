import type { Log, Meter } from '../contracts/context.ts'
import type { Pricer } from './prices.ts'
import type { Upstream } from './providers.ts'

/** What one trial's gateway lets through, and whom it tells. */
export interface GatewaySettings {
  upstream: Upstream
  token: string
  /** Ids without their provider: the agent's own model, and those that its suite allows. */
  models: string[]
  /** Allowed too, but an agent does without them, so their failure ends no trial. */
  sideModels: string[]
  /** The models whose embeddings may be asked for. */
  embeddingModels?: string[]
  hostedTools: string[]
  /** The trial's time limit, in seconds. */
  timeLimit?: number
  pricer: Pricer
  meter: Meter
  log: Log
}
