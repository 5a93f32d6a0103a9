import type { UserSettings } from './chat.ts'
import type { EnvironmentPlan } from './environment.ts'
import type { Place } from './faults.ts'
import type { GatePlan } from './gate.ts'
import type { Harness, Installation } from './harness.ts'
import type { Bounds, Isolation, ResourceLimits } from './isolation.ts'
import type { JsonObject } from './json.ts'
import type { EarlierDigests } from './manifest.ts'
import type { Thinking } from './providers.ts'
import type { RewardRule, Scorer } from './scorer.ts'
import type { SuiteConfig } from './suite-schema.ts'
import type { McpServer, Task, TaskContext } from './task.ts'

/** Per-trial limits. `time` is in seconds. */
export interface Limits extends ResourceLimits {
  time?: number
  cost_usd?: number
  actions?: number
  sessions?: number
  model_calls?: number
  tokens?: number
}

/** What a program may reach. Paths are absolute, and secrets are names of host variables. */
export interface Grants {
  mounts: string[]
  network: string[]
  secrets: string[]
}

/** An agent as declared, with absolute paths, and with its treatment's `env` and `options` applied. */
export interface AgentSettings extends Grants {
  name: string
  harness: string
  model: string | null
  thinking?: Thinking
  base_url: string | null
  /** A trainer's key for one trial, in place of the provider's. */
  key?: string
  /** False if the agent says that its model calls go direct. */
  gateway: boolean
  allow: { models: string[]; hosted_tools: string[] }
  command: string[] | null
  env: Record<string, string>
  options: JsonObject
  /** The folder that paths in `options` resolve against. */
  folder: string
}

/** An agent that has passed preflight. */
export interface Agent extends AgentSettings {
  installation: Installation
  /** Its own and its treatment's, with host paths. A value may hold `${NAME}`, for one of its secrets. */
  mcpServers?: McpServer[]
  digest: string
  /** Its command's files, with what they import, and those of its folders and mounts. */
  pins: Pin[]
  /** The same, with those that may change during a run. */
  ownFiles: DigestedFile[]
  bounds: Bounds
  /** For a gate with a baseline, as in `ArmManifest`. */
  rates?: number[]
}

export interface Skill {
  /** Its folder's, under which it is installed and recorded. */
  name: string
  /** The name in its front matter, by which an agent may ask for it. It should be the same. */
  listedAs: string
  description: string
  /** The host folder that holds its `SKILL.md`. */
  folder: string
  digest: string
  /** Its `SKILL.md`, as an agent gets it: mended where an agent might otherwise pass over it. */
  text: string
  /** All that is installed, wherever its links and references lead. */
  files: SkillFile[]
  /** The way from its folder to its plugin's, if it uses `CLAUDE_PLUGIN_ROOT`. */
  pluginRoot: string | null
  /** Each way in which it departs from the Agent Skills specification. */
  departures: string[]
}

export interface SkillFile extends Pin {
  /** From the skill's folder. It starts with `../` for a file outside, to which the skill points. */
  path: string
  bytes: number
}

export interface DigestedFile {
  file: string
  digest: string
}

/** A file that trials read from the disk long after it was digested. */
export interface Pin extends DigestedFile {
  /** While this is the same, the file need not be read again. */
  stamp: string
}

/** A treatment as it applies to one task and agent. */
export interface Treatment {
  name: string
  skills: Skill[]
  instruction: string | null
  digest: string
}

/** A task with its place and its scoring, as one entry of a suite declares them. */
export interface TaskSetup {
  task: Task
  environment: EnvironmentPlan
  scorers: Scorer[]
  reward: RewardRule
  user?: UserSettings
  /** True if neither it nor its scorers have any use for files, unless its agent does. */
  isTextOnly?: boolean
  /** For a task of several steps. `task` and `scorers` then only describe the whole. */
  steps?: Steps
  /** Why its trials cannot be run as it declares, if so. */
  refusal: string | null
  /** False if its entry says `check: false`. */
  check: boolean
  /** Where the suite names it. */
  place: Place
  /** Its digests and its scorers' as earlier versions made them, where those differ. */
  earlierDigests?: EarlierDigests[]
}

export interface Steps {
  list: Step[]
  reward: 'mean' | 'final'
}

/** One turn of the agent, and its scoring. All of a task's steps share one environment. */
export interface Step {
  name: string
  task: Task
  scorers: Scorer[]
  /** The least value of each metric with which the next step starts. */
  minReward: Record<string, number>
  /** Makes the environment ready for it. Null if that went well, and otherwise what failed. */
  prepare(context: TaskContext): Promise<string | null>
}

/** One task under one agent and treatment: all that its repetitions share. */
export interface Cell extends TaskSetup {
  agent: Agent
  harness: Harness
  treatment: Treatment
  limits: Limits
  digest: string
  /** Covers its scorers, their grants and the rule for the reward. */
  verifierDigest: string
}

export interface Trial {
  /** `suite/task/agent/treatment/repetition`. */
  id: string
  suite: Suite
  cell: Cell
  repetition: number
}

/** A suite that has passed every check. */
export interface Suite {
  name: string
  /** The file that declares it, if any. */
  file: string | null
  place: Place
  /** The folder that its paths resolve against. */
  folder: string
  /** As declared, over the project's defaults. */
  config: SuiteConfig
  cells: Cell[]
  repetitions: number
  retries: number
  isolation: Isolation
  verifier: Grants
  gate: GatePlan | null
  /** The variable of a provider's key that is not set. Only a gate that can replay its baseline does without it. */
  missingKey: string | null
  /** What a person should know before its trials start. */
  notices: string[]
  /** Host paths that no agent or verifier may read. */
  hidden: string[]
  /** The values of its secrets and keys, for redaction. They are never recorded. */
  secretValues: string[]
  /** Files and folders whose change changes the suite. */
  dependencies: string[]
}
