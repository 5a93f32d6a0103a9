// A package's task.toml, with Harbor's defaults filled in and its earlier keys translated. Times are in seconds.
import type { HealthCheck } from './image.ts'
import type { ResourceLimits } from './isolation.ts'
import type { Tags } from './task.ts'

/** The public hosts that a phase asks for, as in `Policy.internet`. `['*']` is all of them, and `[]` is a ban. */
export type NetworkPolicy = string[]

export interface TaskToml extends Phases {
  environment: EnvironmentSettings
  /** Empty for a task of one step. Otherwise they replace the task's own phases, from which they have inherited. */
  steps: Step[]
  rewardOfSteps: 'mean' | 'final'
  solutionEnv: Record<string, string>
  canonicalRefs: string[]
  /** From `[metadata]`. */
  tags?: Tags
}

/** One turn of the agent, and its scoring. */
export interface Phases {
  agent: AgentPhase
  verifier: VerifierPhase
  /** Beside `/logs/artifacts`. */
  artifacts: Artifact[]
}

export interface Step extends Phases {
  name: string
  /** The least value of each metric with which the next step starts. */
  minReward: Record<string, number>
  /** Runs after the step's `setup.sh`. */
  healthCheck: HealthCheck | null
}

export interface AgentPhase {
  /** Null is no limit. */
  seconds: number | null
  /** A name or a uid. Null leaves it to the image. */
  user: string | null
  network: NetworkPolicy
}

export interface VerifierPhase extends AgentPhase {
  seconds: number
  /** Its own variables, which go over those of the environment in which it runs. */
  env: Record<string, string>
  collect: CollectHook[]
  /**
   * Null if it shares the agent's environment. Otherwise its own `[verifier.environment]`, or else a copy of
   * `[environment]`. Only an `image` that the verifier names itself is set here.
   */
  separate: EnvironmentSettings | null
}

export interface EnvironmentSettings {
  /** A ready image. */
  image: string | null
  buildSeconds: number
  workdir: string | null
  /** Values may be `${NAME}` or `${NAME:-default}`. */
  env: Record<string, string>
  resources: ResourceLimits
  /** What holds outside the agent's and the verifier's phases. */
  network: NetworkPolicy
  healthCheck: HealthCheck | null
  skillsDir: string | null
  mcpServers: DeclaredMcpServer[]
}

/** Its command or URL is as the environment knows it. A header's value may hold `${NAME}`. */
export type DeclaredMcpServer = { name: string } & (
  | { transport: 'stdio'; command: string[] }
  | { transport: 'sse' | 'http'; url: string; headers: Record<string, string> }
)

export interface Artifact {
  /** A path in the service. Only `main`'s may be relative, to its working folder. */
  source: string
  /** Names the copy in the evidence. */
  destination: string | null
  /** Patterns, as `tar --exclude` takes them. */
  exclude: string[]
  service: string
}

/** Runs after the agent, and before the artifacts are collected. */
export interface CollectHook {
  /** For a shell. */
  command: string
  service: string
  seconds: number
  user: string | null
}
