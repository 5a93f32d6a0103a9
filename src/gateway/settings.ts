import type { Log, Meter } from '../contracts/context.ts'
import type { Tape } from '../contracts/replay.ts'
import type { Contact } from './contact.ts'
import type { Pricer } from './prices.ts'
import type { Upstream } from './providers.ts'
import type { ServedModels } from './served-models.ts'

/** What one trial's gateway lets through, and whom it tells. */
export interface GatewaySettings {
  /** Whose calls these are. A package's verifier counts as a judge. */
  caller: 'agent' | 'user' | 'judge'
  upstream: Upstream
  token: string
  /** Called before the token can leave this process. */
  onListen?(token: string): void
  /** Ids without their provider: the agent's own model, and those that its suite allows. */
  models: string[]
  /** Allowed too, but an agent does without them, so their failure ends no trial. */
  sideModels: string[]
  /** The models whose embeddings may be asked for. */
  embeddingModels?: string[]
  hostedTools: string[]
  /** The trial's time limit, in seconds. */
  timeLimit?: number
  /** What the gateway of an earlier step has found out. */
  earlier?: { served: ServedModels; contact: Contact }
  pricer: Pricer
  meter: Meter
  log: Log
  /** Open, if there is one. */
  tape?: Tape
}
