import type { Context, Evidence } from '../contracts/context.ts'
import type { ModelAccess, SessionEnd } from '../contracts/harness.ts'
import type { Trial } from '../contracts/plan.ts'
import { NO_SPEND } from '../evidence/spend.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { grantsOfProvider } from './bypass.ts'
import { pricerFor } from './prices.ts'
import { idsAt, upstreamOf } from './providers.ts'
import type { GatewaySettings } from './settings.ts'

const LAST_WORDS_LENGTH = 600

/** Each step of a task has a gateway of its own, and the attempt's record covers them all. */
const earlierTraffic = new WeakMap<Context, GatewaySettings['earlier']>()

/** The gateway's code takes a while to load, and a run of solutions does without it. */
let loading: Promise<typeof import('./parts.ts')> | undefined

/** What a box needs for its agent to reach the model. */
export interface ModelRoute {
  access: ModelAccess
  /** The gateway's `host:port`. */
  host: string
  /** To be set last, over the agent's own variables. */
  env: Record<string, string>
  /** All that the agent may reach: the gateway, and its own `network` without the provider. */
  network: string[]
  /** Ends the calls that a session left open. Gives the session's end as the wire showed it, or throws `InvalidTrial`. */
  endSession(end: SessionEnd): Promise<SessionEnd>
  close(): Promise<void>
}

/** Opens a gateway for one attempt at one trial, or for one step of it. Null if the agent has no model, or its calls go direct. */
export async function openModelRoute(trial: Trial, context: Context, timeLimit?: number): Promise<ModelRoute | null> {
  const { meter, evidence } = context
  const { agent, harness, limits } = trial.cell
  const { prices, budget } = trial.suite.config
  const upstream = harness.free ? null : upstreamOf(agent, !context.tape)
  if (!upstream) return null
  loading ??= import('./parts.ts')
  const { ask, baseUrlOf, CallTrajectory, openGateway, tokenVariablesOf, variablesOf } = await loading
  const pricer = await pricerFor(upstream, prices)
  const capped = Boolean(limits.cost_usd || budget)
  const gateway = await openGateway(context, {
    caller: 'agent',
    upstream,
    models: [upstream.id, ...idsAt(upstream, agent.allow.models)],
    sideModels: idsAt(upstream, harness.sideModels ?? []).filter((id) => !capped || pricer.knows(id)),
    embeddingModels: idsAt(upstream, agent.allow.models),
    hostedTools: agent.allow.hosted_tools,
    timeLimit,
    earlier: earlierTraffic.get(context),
    log: 'gateway.jsonl',
  })
  const host = harness.noProcess ? '' : await gateway.listen()
  const { provider, id, keyVariables } = upstream
  const { exact } = grantsOfProvider(agent.network, upstream)
  const { traffic } = gateway
  earlierTraffic.set(context, traffic)
  const traceCalls: ModelAccess['traceCalls'] = (session) => {
    traffic.trajectory = new CallTrajectory(evidence, session.id, session.instruction)
    return traffic.trajectory
  }
  return {
    access: {
      provider,
      id,
      baseUrl: baseUrlOf(upstream, host),
      keyVariable: keyVariables[0],
      token: traffic.settings.token,
      tokenVariables: tokenVariablesOf(upstream, agent.secrets),
      traceCalls,
      ask: (chat) => ask(gateway, chat, meter.signal),
    },
    host,
    env: variablesOf(gateway, host, agent.secrets),
    network: [host, ...agent.network.filter((entry) => !exact.includes(entry))],
    async endSession(end) {
      const { providerError, substitute, unused, leftInPause } = await gateway.endSession(
        !end.completion && !meter.truncation,
      )
      const problem = traffic.contact.problemAfter(end, meter.truncation !== null)
      const facts = { ...traffic.served.facts, ...(problem && { no_reply: withLastWords(problem, end, evidence) }) }
      meter.describeCalls(evidence.redact(facts))
      if (leftInPause)
        throw new InvalidTrial('host_error', 'the runner was paused, and the agent gave up on its model call', end)
      // Its calls went elsewhere, so the wire shows nothing. And with no call here, no model of ours forged its account.
      if (unused) {
        // An agent that tells of a provider's error made some call, so the gateway cannot vouch for a usage of 0.
        if (!end.providerError) meter.report('gateway', NO_SPEND)
        return end
      }
      // Some agents put a newer model in the place of the one that they are given. Its score must not go under that name.
      const message = `the agent asked for the model "${substitute}", and never for "${id}"`
      const swapped = harness.sideModels && substitute && !meter.truncation
      if (swapped) throw new InvalidTrial('harness_failed', message, { ...end, providerError })
      return { ...end, providerError }
    },
    close: gateway.close,
  }
}

function withLastWords(problem: string, { finalText }: SessionEnd, evidence: Evidence): string {
  // Redacted first: a secret that is cut in two could no longer be found.
  const texts = evidence.redact([finalText ?? '', evidence.lastError]).map((text) => text.trim())
  const words = texts.filter(Boolean).map((text) => text.slice(-LAST_WORDS_LENGTH))
  return words.length > 0 ? `${problem}\nIts last words: ${words.join('\n')}` : problem
}
