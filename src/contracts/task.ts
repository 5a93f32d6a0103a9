import type { Context } from './context.ts'
import type { Harness, SessionEnd } from './harness.ts'
import type { Bind } from './isolation.ts'
import type { JsonObject } from './json.ts'
import type { Limits, Skill } from './plan.ts'
import type { TaskKind, TrialRecord } from './record.ts'

/** What an agent is asked to do: a package, or one profile of a world. `State` is what it freezes for its verifier. */
export interface Task<State = unknown> {
  id: string
  kind: TaskKind
  /** Covers what the agent is given. Like the verifier's, it does not depend on where the project lies. */
  digest: string
  verifierDigest: string
  /** Whether the agent may be meant to write the command or module of this name. */
  asksFor?(name: string): boolean
  /** Steps of its Dockerfile that are not run, and whose results the host has to supply. */
  unbuilt?: string[]
  /** The files and folders that make up the task. Agents never see them. */
  files: string[]
  /** Files elsewhere that its staged links lead to. They are watched, but others may use them too, so they are not hidden. */
  linked?: string[]
  /** A package's folder, for `{task}` in a treatment's paths. */
  folder: string | null
  /** Defaults, which the suite's limits override. */
  limits: Limits
  /** Serves `oracle`, `aec check` and the health check. */
  reference?: Pick<Harness, 'act'>
  /** Covers the reference, where `digest` does not. */
  solutionDigest?: string
  open(context: Context): Promise<Episode<State>>
  /** Throws `InvalidTrial` where no score can be given. */
  verify(frozen: Frozen<State>, context: Context): Promise<Score>
  /** Rebuilds what an earlier attempt froze from its folder, or gives null if that cannot be done exactly. */
  thaw?(record: TrialRecord, folder: string, context: Context): Promise<Frozen<State> | null>
}

export interface Episode<State = unknown> {
  /**
   * Ends the last scene, applies any host control that is due, and gives the next scene, or null if none follows.
   * It is called after every session, even when a limit is spent; the meter then refuses the scene that it gives.
   */
  next(last: SessionEnd | null): Promise<Scene | null>
  /** Called once, when no agent process is left. */
  freeze(finalText: string | null): Promise<Frozen<State>>
  /** Releases sockets and the like, however the trial ended. */
  close?(): Promise<void>
}

/** What a task gives the agent for one session. Paths in `instruction`, `env`, `path` and `mcpServers` are as the agent sees them. */
export interface Scene {
  instruction: string
  /** The writable working directory. */
  workspace: Bind
  /** True for a world, which is played over a conversation. */
  interactive: boolean
  skills: Skill[]
  binds: Bind[]
  /** Host executables and scripts that the scene's tools need, as in `Policy.programs`. */
  programs: string[]
  env: Record<string, string>
  path: string[]
  mcpServers: McpServer[]
}

export interface McpServer {
  name: string
  /** With an absolute executable. */
  command: string[]
  env: Record<string, string>
}

export interface Frozen<State = unknown> {
  state: State
  digest: string
  /** Staged files that the agent removed. */
  deleted: string[]
  /** The world's own reason for ending, if it ended. */
  termination: string | null
}

export interface Score {
  /** In [0, 1]. */
  reward: number
  details: JsonObject | null
  /** Why the output could not be read in full. */
  outputFault?: string
  /** How the verifier crashed, hung or wrote nonsense. The score stands only if the verifier proves healthy. */
  verifierFault?: string
}
