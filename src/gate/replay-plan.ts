import type { GatePlan, ReplayPlan } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { Cell, Suite } from '../contracts/plan.ts'
import { armName } from '../evidence/trial-id.ts'
import { digestOf } from '../files/digest.ts'
import { upstreamOf } from '../gateway/providers.ts'
import { type Basis, type Match, termsOf } from './terms.ts'

const RECORD_AGAIN = 'Record the baseline again to replay it.'

/** True if a gate has a recording that it is allowed to use. Its suite is then planned without a key. */
export function mayReplay(gate: GatePlan | null): boolean {
  if (!gate || gate.live || gate.update) return false
  const recording = (gate.ref?.baseline ? gate.ref : gate.own)?.recording
  return recording !== undefined && 'file' in recording
}

/** Which arms replay, and why the others do not. `earlier` is the suite as a run that is resumed has it. */
export function planReplay(suite: Suite, entry: SuiteManifest, earlier?: SuiteManifest): ReplayPlan | undefined {
  const { gate } = entry
  const basis = gate && !gate.update && !gate.live ? termsOf(entry, gate).basis : null
  if (!basis || 'reason' in basis || basis.matches.some(({ stored }) => !stored)) return undefined
  // A run that began live has paid for trials that replay nothing, and they must not be thrown away.
  const beganLive = earlier !== undefined && !earlier.gate?.replay?.arms.length
  const notices = new Set<string>()
  const matches = basis.matches.filter((match) => {
    const cell = suite.cells.find(
      ({ agent, treatment }) => agent.name === match.arm.agent && treatment.name === match.arm.treatment,
    ) as Cell
    const obstacle = obstacleTo(match, cell, entry) ?? (beganLive ? 'The run began live, so it stays live.' : null)
    if (obstacle) notices.add(obstacle)
    return obstacle === null
  })
  if (matches.length === 0 && notices.size === 0) return undefined
  const recordings = [...new Set(matches.flatMap(recordingsOf))]
  const arms = matches.map(({ arm }) => armName(arm))
  const plan = { arms, recordings, notices: [...notices], missing_key: suite.missingKey, waits_for_key: false }
  // To make the free pass again would be a second try at look 0.
  const kept = earlier?.gate?.replay?.free_pass
  return { ...plan, free_pass: kept?.digest === freePassDigest(entry, plan) ? kept : null }
}

export function freePassDigest(
  { tasks, repetitions }: SuiteManifest,
  { arms, recordings }: Pick<ReplayPlan, 'arms' | 'recordings'>,
): string {
  return digestOf([
    tasks.map(({ id, trial_digests, verifier_digest }) => [id, trial_digests, verifier_digest]),
    repetitions,
    arms,
    recordings,
  ])
}

/** The comparisons whose trials replayed the very baseline that now judges them. */
export function replayedMatches({ gate }: SuiteManifest, { matches }: Basis): Match[] {
  const { arms = [], recordings = [] } = gate?.replay ?? {}
  return matches.filter(
    (match) =>
      match.stored && arms.includes(armName(match.arm)) && recordingsOf(match).every((sha) => recordings.includes(sha)),
  )
}

/** The plan of the run that some shards make up. */
export function joinReplays(plans: ReplayPlan[]): ReplayPlan | undefined {
  const [first] = plans
  if (!first) return undefined
  const passes = plans.flatMap(({ free_pass }) => free_pass ?? [])
  return {
    ...first,
    missing_key: plans.map(({ missing_key }) => missing_key).find(Boolean) ?? null,
    waits_for_key: plans.some(({ waits_for_key }) => waits_for_key),
    free_pass: passes[0] ? { ...passes[0], trials: Object.assign({}, ...passes.map(({ trials }) => trials)) } : null,
  }
}

function recordingsOf({ origins }: Match): string[] {
  return [...new Set(origins.map(({ source }) => source.baseline?.recording?.sha256 ?? 'none'))]
}

/** Null if the arm can replay. Empty if it makes no model call, so that there is nothing to say. */
function obstacleTo(match: Match, { agent, harness }: Cell, { repetitions, config }: SuiteManifest): string | null {
  const name = armName(match.arm)
  const isServed = !harness.free && upstreamOf(agent, false) !== null
  if (!isServed && !harness.free && (agent.model || agent.secrets.length + agent.network.length > 0))
    return `${name} runs live: any model calls that it makes go direct, and not through the gateway.`
  const recorded = match.origins.filter(({ arm }) => arm.calls)
  if (recorded.length === 0)
    return isServed ? `${name} runs live: the baseline has no recording of its calls. ${RECORD_AGAIN}` : ''
  const faults = recorded.flatMap(({ source: { recording } }) =>
    recording && 'file' in recording ? [] : (recording?.fault ?? 'it is not named'),
  )
  if (faults.length > 0) return `The run is live, since the baseline's recording cannot be used: ${faults[0]}.`
  if (match.stored?.some(({ length }) => length < repetitions))
    return `${name} runs live: it has more repetitions than the baseline. ${RECORD_AGAIN}`
  const hostOf = (url: unknown): string | null =>
    typeof url === 'string' && URL.canParse(url) ? new URL(url).hostname : null
  const host = hostOf(config.agents?.[agent.name]?.base_url)
  if (recorded.some(({ arm }) => hostOf(arm.settings['agent.base_url']) !== host))
    return `${name} runs live: its "base_url" names another host than the baseline's, which may serve another model.`
  return null
}
