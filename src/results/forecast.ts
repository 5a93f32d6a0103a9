import { studyPower, WORST_VARIANCE } from '../analysis/power.ts'
import type { GatePower, GateSettings } from '../contracts/gate.ts'
import type { IsolationMode } from '../contracts/isolation.ts'
import type { ArmManifest, SuiteManifest } from '../contracts/manifest.ts'
import type { Suite } from '../contracts/plan.ts'
import type { ProjectConfig } from '../contracts/suite-schema.ts'
import type { Bill, DifferenceGroup, FreePassSummary, GateSummary } from '../contracts/summary.ts'
import { powerOf } from '../gate/power.ts'
import { planReplay } from '../gate/replay-plan.ts'
import { termsOf } from '../gate/terms.ts'
import { addKnown } from './add-known.ts'
import { isFree } from './free.ts'
import type { EarlierArm } from './history.ts'

/** What a suite is likely to take, if no early stop shortens it, and what it can show. Unknown is null. */
export interface Forecast {
  name: string
  isolation: IsolationMode
  tasks: number
  repetitions: number
  trials: number
  arms: ArmForecast[]
  cost_usd: number | null
  budget_usd: number | null
  concurrency: number
  /** On the clock, at that concurrency. */
  seconds: number | null
  /** For a suite with several treatments and tasks: the smallest effect on tasks like these that it can detect. */
  detectable_effect: number | null
  gate: (GatePower & { settings: GateSettings; refusal: string | null; notes: string[] }) | null
  replay?: ReplayForecast
}

export interface ReplayForecast {
  /** The arms that replay the baseline's recording, and why the others do not. */
  arms: string[]
  notices: string[]
  /** Null unless it was asked for. `bill` is null if it settles the gate. */
  free_pass: (FreePassSummary & { bill: Bill | null; differences: DifferenceGroup[] }) | null
}

interface ArmForecast {
  agent: string
  treatment: string
  trials: number
  cost_usd: number | null
  /** The sum over its trials. */
  seconds: number | null
  /** How many earlier trials the estimate rests on. */
  earlier_trials: number
}

export function forecast(
  suite: SuiteManifest,
  history: EarlierArm[],
  concurrency: number,
  providers: ProjectConfig['providers'] = {},
): Forecast {
  const { name, isolation, repetitions } = suite
  const tasks = suite.tasks.length
  const earlier = history.filter((arm) => arm.suite === name)
  const arms = suite.arms.map((arm) => forecastArm(arm, tasks * repetitions, earlier))
  const trials = tasks * repetitions * arms.length
  const seconds = arms.map(({ seconds }) => seconds).reduce(addKnown, 0)
  const onProviders = Object.entries(providers).map(([provider, limit]) => {
    const own = arms.filter((_, index) => suite.arms[index]?.model?.startsWith(`${provider}/`))
    return own.reduce((sum, arm) => sum + (arm.seconds ?? 0), 0) / limit.concurrency
  })
  const gate = forecastGate(suite)
  const isStudy = new Set(arms.map(({ treatment }) => treatment)).size > 1
  return {
    name,
    isolation,
    tasks,
    repetitions,
    trials,
    arms,
    cost_usd: arms.map(({ cost_usd }) => cost_usd).reduce(addKnown, 0),
    budget_usd: suite.config.budget?.cost_usd ?? null,
    concurrency,
    seconds: seconds === null ? null : Math.max(seconds / Math.min(concurrency, trials), ...onProviders),
    detectable_effect: isStudy ? studyPower({ tasks, repetitions, variance: gate?.variance ?? WORST_VARIANCE }) : null,
    gate,
  }
}

/** `tried` is the gate's verdict after a free pass alone. */
export function forecastReplay(
  suite: Suite,
  entry: SuiteManifest,
  tried?: GateSummary | null,
): ReplayForecast | undefined {
  const plan = planReplay(suite, entry)
  if (!plan) return undefined
  const { free_pass, needs = null, differences = [] } = tried?.replay ?? {}
  const found = free_pass && { ...free_pass, bill: needs, differences }
  return { arms: plan.arms, notices: plan.notices, free_pass: found ?? null }
}

/** From the arm's newest run, or else that of its agent under another treatment. Another model's says nothing. */
function forecastArm(arm: ArmManifest, trials: number, earlier: EarlierArm[]): ArmForecast {
  const { agent, treatment, harness, model } = arm
  const alike = earlier.filter((old) => old.agent === agent && old.harness === harness && old.model === model)
  const past = alike.find((old) => old.treatment === treatment) ?? alike[0]
  const scaled = (each: number | null = null): number | null => (each === null ? null : each * trials)
  const cost_usd = isFree(arm) ? 0 : scaled(past?.per_trial.cost_usd)
  return {
    agent,
    treatment,
    trials,
    cost_usd,
    seconds: scaled(past?.per_trial.seconds),
    earlier_trials: past?.valid ?? 0,
  }
}

function forecastGate(suite: SuiteManifest): Forecast['gate'] {
  if (!suite.gate) return null
  const { settings, notes, basis } = termsOf(suite, suite.gate)
  const usable = 'reason' in basis ? { tasks: suite.tasks.map(({ id }) => id), matches: [] } : basis
  const power = powerOf(
    suite,
    usable,
    settings,
    usable.matches.flatMap(({ stored }) => stored ?? []),
  )
  return { ...power, settings, refusal: 'reason' in basis ? basis.message : null, notes }
}
