import type { Context } from './context.ts'
import type { Environment } from './environment.ts'
import type { Harness, SessionEnd } from './harness.ts'
import type { Bind } from './isolation.ts'
import type { Limits, Skill } from './plan.ts'
import type { TaskKind } from './record.ts'
import type { DeclaredMcpServer } from './task-toml.ts'

/** Says what an agent is to do: a package's instruction, or one profile of a world. `State` is what its scorers get. */
export interface Task<State = unknown> {
  id: string
  kind: TaskKind
  /** Covers what the agent is given, its environment included. It does not depend on where the project lies. */
  digest: string
  /** What suites choose tasks by, and results are broken down by. They are in no digest. */
  tags?: Tags
  /** What its agent is told, without any treatment's text. A world has none. */
  instruction?: string
  /** The files and folders that make up the task. Agents never see them. */
  files: string[]
  /** Files elsewhere that its staged links lead to. They are watched, but others may use them too, so they are not hidden. */
  linked?: string[]
  /** A package's folder, for `{task}` in a treatment's paths. */
  folder: string | null
  /** Defaults, which the suite's limits override. */
  limits: Limits
  /** The servers that an agent must be able to take. */
  mcpServers?: DeclaredMcpServer[]
  /** The public hosts that its agent may reach, as in `Policy.internet`. */
  internet?: string[]
  /** True if its own policy is narrower than the whole internet, so that a provider may not browse for the agent. */
  restrictsWeb?: boolean
  solution?: Solution
  /** A row's answers that should pass and fail. `oracle` gives them. */
  knownAnswers?: { good?: string; bad?: string }
  open(context: TaskContext): Promise<Episode<State>>
}

export type Tags = Record<string, string | string[]>

export interface TaskContext extends Context {
  environment: Environment
  /** The names of the secrets that the agent is granted. */
  secrets: string[]
}

/** A known good way to do the task. It serves `oracle`, `aec check` and controls. */
export interface Solution {
  /** Covers it, where the task's digest does not. */
  digest: string
  /** Makes it ready for one session. */
  prepare(context: TaskContext): Promise<PreparedSolution>
}

export interface PreparedSolution extends Pick<Harness, 'act'> {
  /** What its box needs beside the scene's own. */
  binds: Bind[]
  env: Record<string, string>
  path: string[]
}

export interface Episode<State = unknown> {
  /**
   * Ends the last scene, applies any host control that is due, and gives the next scene, or null if none follows.
   * It is called after every session, even when a limit is spent; the meter then refuses the scene that it gives.
   */
  next(last: SessionEnd | null): Promise<Scene | null>
  /** Called once, when no agent process is left. */
  finish(): Promise<Ending<State>>
  /** Releases sockets and the like, however the trial ended. */
  close?(): Promise<void>
}

export interface Ending<State = unknown> {
  state: State
  /** Covers the state. */
  digest: string
  /** The world's own reason for ending, if it ended. */
  termination: string | null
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
  /** Whom the agent runs as in an image. */
  user?: string | null
}

/** Its command or URL is as the agent's box knows it. */
export type McpServer = { name: string } & (
  | { command: string[]; env: Record<string, string> }
  | { transport: 'http' | 'sse'; url: string; headers: Record<string, string> }
)
