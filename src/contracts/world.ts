import type { JsonObject } from './json.ts'
import type { Limits } from './plan.ts'

/** A pure state machine that an agent plays. Profiles and states are frozen: a step returns a new state. */
export interface World<Profile = unknown, State = unknown> {
  /** The first part of its tasks' ids. */
  name: string
  /** What `capabilities` gives as `task_world_id`. Default: its name. */
  id?: string
  /** The task, as the prompt of a session. How to reach the world is added to it. */
  instruction: string | { of(state: State): string }['of']
  /** Named starting points. The first is the default. */
  profiles?: Record<string, Profile>
  /** Draws the profile of a seed. */
  generate?(random: Random, seed: number): Profile
  /** The JSON Schema of a profile file. */
  profileSchema?: object
  /** What else is wrong with a profile file that fits the schema. */
  checkProfile?(profile: Profile): ProfileFault[]
  init(profile: Profile): State
  /** All that the actor may see. */
  observe(state: State): JsonObject
  actions: Record<string, WorldAction<State>>
  /** Steps that only the host can take. */
  controls?: Record<string, WorldAction<State>>
  /** Asked when a session ends. If the control is accepted and the world goes on, another session follows. */
  dueControl?(state: State): ControlCall | null
  /** True if each session starts in an empty workspace. By default the agent's files carry over. */
  freshWorkspace?: boolean
  /** The reason why the world has ended, or null while it goes on. */
  terminated(state: State): string | null
  /** Replaces the code of a refusal that comes before an action's own step. Null lets a finished world go on. */
  refusalCode?(usual: RefusalCode, call: ActionCall): string | null
  evaluate(state: State): WorldScore
  /** Competent play, for `oracle`. It is asked again after its calls, until it gives none, which ends the session. */
  policy?(state: State): ActionCall | ActionCall[] | null
  chart?(state: State): WorldChart
  /** What a step showed, for a reader of the report and in the chart's units. Default: what changed in the view. */
  narrate?(before: State, after: State): string
  /** Defaults, which a suite's limits override. */
  limits?: Limits
}

export interface WorldAction<State> {
  description: string
  /** The JSON Schema of its arguments. Without one, it takes none. */
  schema?: object
  step(state: State, args: JsonObject): StepOutcome<State>
}

export type StepOutcome<State> = Applied<State> | Rejected<State>

interface Applied<State> {
  state: State
  message?: string
  /** Shown to the actor, in the receipt. */
  result?: JsonObject
  /** True if only the next session may see the new state. */
  endsSession?: boolean
}

interface Rejected<State> {
  /** The code of the rejection. */
  rejected: string
  message: string
  result?: JsonObject
  /** Only for a world that keeps a record of its refusals. */
  state?: State
}

export type RefusalCode = 'unknown-actor-action' | 'actor-action-arguments' | 'world-finished'

export interface ActionCall {
  action: string
  arguments?: JsonObject
}

export interface ControlCall {
  control: string
  arguments?: JsonObject
}

export interface WorldScore {
  /** In [0, 1]. */
  reward: number
  /** The record's `evaluation.details`. */
  details?: JsonObject
  /** What `reward` is made of, where `details` does not say. It is kept as `logs/world/score.json`, and the report leads with it. */
  parts?: JsonObject
}

export interface ProfileFault {
  path: (string | number)[]
  message: string
}

/** The same seed gives the same draws on every machine. */
export interface Random {
  /** In [low, high). */
  real(low: number, high: number): number
  /** From low to high, both included. */
  integer(low: number, high: number): number
  pick<Item>(items: readonly Item[]): Item
  /** Eight hexadecimal digits that say nothing about the seed. */
  id(): string
}

/** The least that a sound world's policy scores. It is below 1, because some loss, such as lateness, may be forced. */
export const COMPETENT_REWARD = 0.9

/** Where a trial's chart lies, relative to its `logs/`. */
export const CHART_LOG = 'world/chart.json'

/** Where its `parts` lie. */
export const SCORE_LOG = 'world/score.json'

/** An episode as a picture. It may show what the actor never saw, and its text may come from a user's profile. */
export interface WorldChart {
  title: string
  x_label: string
  y_label: string
  series: ChartSeries[]
  /** Bars below the plot, on its x axis, one row for each lane. */
  spans?: { lane: string; label: string; from: number; to: number }[]
  /** Events on the x axis. */
  marks?: { x: number; label: string }[]
}

export interface ChartSeries {
  name: string
  /** `[x, y]`, in order of x. */
  points: [number, number][]
  /** True if each value holds until the next point, instead of sloping towards it. */
  stepped?: boolean
  /** True for a limit or a demand, against which the other series are read. */
  threshold?: boolean
}
