import type { Answer, Chat, SimulatedUser } from './chat.ts'
import type { Context } from './context.ts'
import type { Box } from './isolation.ts'
import type { JsonObject } from './json.ts'
import type { Agent, AgentSettings, Skill } from './plan.ts'
import type { Provider, Thinking } from './providers.ts'
import type { ModelCompletion, ProviderError, SessionRecord } from './record.ts'
import type { Scene } from './task.ts'

/** Drives one kind of agent. It knows no particular task or world. */
export interface Harness {
  /** The JSON Schema of `options`. Without one, the harness takes none. */
  options?: object
  /** True if it calls no model, so that it needs no key and no health check before it runs. */
  free?: boolean
  /** True if it runs the task's own solution, which it finds in `Session.solution`. */
  runsSolution?: boolean
  /** True if it only gives an answer. It starts no program, and so a task with no files needs no sandbox. */
  noProcess?: boolean
  /** True if it talks with `Session.user`. Otherwise a task with a simulated user is refused. */
  converses?: boolean
  /** True if it has no use for `Session.state`, which is then not made. */
  stateless?: boolean
  /** True if the agent opens every `SKILL.md` as it starts, so that only its tool calls show what it read. */
  scansSkills?: boolean
  /** False if the agent never says what its calls cost, so that only the gateway can hold it to a cost limit. */
  statesCost?: boolean
  /**
   * Models, as `provider/id`, that the agent calls by itself for titles, summaries and the like. With this list, even
   * an empty one, a trial is invalid if its agent asks for other models and never for its own.
   */
  sideModels?: string[]
  /** The kinds of MCP servers that it gives to this agent. A task or a suite with another kind is refused. Default: none. */
  mcpTransports?(agent: AgentSettings & Pick<Agent, 'installation'>): ('stdio' | 'http' | 'sse')[]
  /** The values of `thinking` that it can give this agent. Any other is refused. Default: none. */
  thinkingLevels?(agent: AgentSettings): readonly Thinking[]
  /** Runs before any trial and spends nothing. Throws `ConfigError` for what the user has to fix. */
  preflight(agent: AgentSettings): Promise<Installation>
  /**
   * Runs one session, and stops the agent when `context.meter.signal` aborts. To read what the agent left, close the
   * box first. An agent's own failure is an ordinary end; throw `InvalidTrial` for what is not its fault.
   */
  act(agent: Agent, session: Session, box: Box, context: Context): Promise<SessionEnd>
}

export interface Installation {
  /** The command to start, with an absolute executable. Empty if the harness starts nothing. */
  command: string[]
  version: string | null
  /** Executables and scripts whose installations the agent needs to read. */
  programs: string[]
  /** Files and folders whose contents make up the agent's digest, beside its mounts. */
  files: string[]
  /** Skills that ship with the agent, by the name that a treatment uses (`prime:NAME`), as host folders. */
  skills?: Record<string, string>
  /** Those of `skills` that it needs under every treatment, and so are never withheld. */
  neededSkills?: string[]
  /** Whatever else preflight found out and `act` needs. */
  details?: JsonObject
}

/** One start of the agent: the task's scene, with the treatment applied. */
export interface Session {
  /** Unique in the trial. It is the root's `session_id` in the trajectory, unless the agent has ids of its own. */
  id: string
  /** Counts from 1. */
  number: number
  scene: Scene
  /** The whole prompt, with the treatment's text appended. */
  instruction: string
  /** The scene's skills, then the treatment's, each copied to a folder below `skillsFolder`. */
  skills: Skill[]
  /** A host path. Programs find it in `$AEC_SKILLS_DIR`. */
  skillsFolder: string
  /** An empty, writable host folder for the agent's runtime state, new for each session. */
  state: string
  /** How the agent reaches its model; null without one, or if its calls go direct. */
  model: ModelAccess | null
  /** Set if the task has a simulated user, who is to be given each of the agent's answers. */
  user?: SimulatedUser
  /** Set only for a harness that runs the task's solution, if the task has one. */
  solution?: Pick<Harness, 'act'>
}

export interface ModelAccess {
  provider: Provider
  /** The model, without its provider. */
  id: string
  /** In the form that the provider's own SDK takes: with `/v1` for the OpenAI kind, without for the others. */
  baseUrl: string
  /** The variable that holds the key inside the box. */
  keyVariable: string
  /** That key, which is good for this trial only, and every variable that holds it. */
  token: string
  tokenVariables: string[]
  /** Makes one call with no tools. It ends when the agent has to stop. */
  ask(chat: Chat): Promise<Answer>
  /** Has the gateway write the session's model calls into its trajectory, after the instruction. For an agent that tells nothing of itself. */
  traceCalls(session: Pick<Session, 'id' | 'instruction'>): { readonly lastReply: string }
}

export interface SessionEnd {
  finalText: string | null
  /** Null only if the agent crashed. One that ended by choice has `end_turn`, whatever its exit code. */
  completion: ModelCompletion | null
  /** Set only if a provider error ended the session. With the gateway, what the wire showed replaces it. */
  providerError: ProviderError | null
  exitCode: number | null
  /** The root and its descendants. */
  sessions: SessionRecord[]
  /** The version that the agent gave as it ran, if preflight could not tell. */
  version?: string
  /** The model to record in place of the suite's: one that the agent took instead, or null if that is not known. */
  model?: string | null
}
