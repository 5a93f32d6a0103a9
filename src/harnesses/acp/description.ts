import type { Harness, Installation, SessionEnd } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { AgentSettings } from '../../contracts/plan.ts'
import type { ModelCompletion } from '../../contracts/record.ts'
import { flag, mapping, text, texts } from '../../contracts/schema-parts.ts'
import type { Setup } from '../setup.ts'

/** What sets one ACP agent apart from a plain one. */
export interface AcpDescription {
  /** What to run when the agent has no `command` of its own. */
  command?: string[]
  /** The JSON Schemas of its own `options`, by key. */
  options?: Record<string, object>
  /** The npm package of that command. Its version becomes the agent's. */
  package?: string
  /** The providers whose models it can call. With these, the agent needs a `model`. */
  providers?: string[]
  /** Models, as `provider/id`, that it calls by itself for titles, summaries and the like. */
  sideModels?: string[]
  /** The folder below HOME where it looks for skills. Without one, the prompt lists them. */
  skillsFolder?: string
  /** Files and folders at the top of the workspace that would configure it. They are moved out for each session. */
  hides?: string[]
  /** True if it opens every `SKILL.md` as it starts. Default: true with a `skillsFolder`. */
  scansSkills?: boolean
  /** False if it never says what its calls cost. */
  statesCost?: boolean
  /** The values of `thinking` that it can give an agent. Default: all, since the agent says what it offers as it starts. */
  thinkingLevels?: Harness['thinkingLevels']
  /** Checks and completes the installation that was found. */
  preflight?(agent: AgentSettings, found: Installation): Promise<Installation>
  /** Writes the agent's configuration for one session, and says how to start it. */
  launch?(setup: Setup): Launch | Promise<Launch>
}

const inner = {
  type: 'string',
  pattern: '^(?!/|~|(.*/)?\\.\\.(/|$)|\\./?$).+',
  expected: 'a relative path with no ".." or "~"',
}

/** A user's description may come from plain JavaScript. */
export const descriptionSchema = {
  type: 'object',
  additionalProperties: false,
  properties: {
    command: texts,
    options: mapping,
    package: text,
    providers: texts,
    sideModels: texts,
    skillsFolder: inner,
    hides: { ...texts, items: { type: 'string', pattern: '^(?!\\.\\.?$)[^/]+$', expected: 'a name with no "/"' } },
    scansSkills: flag,
    statesCost: flag,
    thinkingLevels: {},
    preflight: {},
    launch: {},
  } satisfies Record<keyof AcpDescription, object>,
}

export interface Launch {
  /** True if it leaves a daemon of its own, which must not work on in an image after its session. */
  hasHelpers?: boolean
  /** Added to the agent's command. */
  args?: string[]
  env?: Record<string, string>
  /** Written below the session's HOME, by relative path. An object is written as JSON. */
  files?: Record<string, string | JsonObject>
  /** The `_meta` of `session/new`. */
  meta?: JsonObject
  /** The folder below `logs/` for `acp.jsonl` and `stderr.log`. */
  logs?: string
  /** What the launch has seen to. The rest goes over ACP: as a session option, in the prompt, and as MCP servers. */
  provides?: ('model' | 'thinking' | 'skills' | 'tools')[]
  /** Default: a `Transcript`, which knows only what ACP says. */
  observer?: Observer
}

/** Follows one session, writes its trajectory, reports its usage and says how it ended. */
export interface Observer {
  prompted(text: string): void
  update(update: JsonObject): void
  /** What the agent's root session has said last. A simulated user needs it. */
  answer?(): string | null
  /** Writes what it has held back, as far as it can, before a person's message or cancellation is recorded. */
  catchUp?(): void
  /** True while a tool runs, so that silence does not count as idling. */
  working(): boolean
  /** Asked again and again after `end_turn`, with the milliseconds of silence so far, until the work is really over. */
  settled(silence: number): boolean
  /** Called once, when no process of the agent is left. */
  finish(turn: Turn): Promise<SessionEnd>
}

/** How the conversation went, as the protocol shows it. */
export interface Turn {
  /** The agent's reply to the prompt, as it came. */
  response: JsonObject | null
  /** Its stop reason, if that is one of ACP's. */
  stopReason: ModelCompletion | null
  /** The error that it replied with instead. The message includes the error's `data`. */
  error: { code: number; message: string } | null
  /** What went wrong, in words: that error, a crash, silence, or a reply outside the protocol. */
  trouble: string | null
  /** True if a limit or cancellation ended the session. */
  interrupted: boolean
  /** Null if the agent had to be killed. */
  exitCode: number | null
  /** The model that the agent had. Null if that is not known. */
  model: string | null
}
