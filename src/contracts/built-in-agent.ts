import type { FromSchema } from './from-schema.ts'
import { THINKING_LEVELS } from './providers.ts'
import { REFINEMENT_MODES } from './refinement.ts'
import { count, countOrNone, flag, seconds, text } from './schema-parts.ts'
import type { TrajectoryEntry } from './trajectory.ts'

const autonomy = {
  type: 'object',
  additionalProperties: false,
  properties: { gate: text, gate_timeout: seconds, max_turns: count, max_tokens: count, timeout: seconds },
} as const

/** The options of `harness: rlm` that reach the agent, and of `aec-agent --options`. */
export const agentOptionsSchema = {
  type: 'object',
  expected: 'a mapping',
  additionalProperties: false,
  properties: {
    features: {
      type: 'object',
      expected: 'a mapping, such as { subagents: false }',
      additionalProperties: false,
      properties: { repl: flag, subagents: flag, memory: flag },
    },
    max_depth: countOrNone,
    max_children: count,
    cell_timeout: seconds,
    preview_chars: { type: 'integer', minimum: 200, expected: 'a whole number, 200 or more' },
    compact_at: count,
    max_output_tokens: count,
    thinking: { enum: THINKING_LEVELS },
    model_retries: countOrNone,
    openai_api: { enum: ['chat', 'responses'] },
    goal: text,
    heartbeat: seconds,
    max_continuations: countOrNone,
    autonomous: { ...autonomy, type: ['boolean', 'object'], expected: 'true, false or a mapping' },
    refinement: { enum: REFINEMENT_MODES },
  },
} as const

export type Autonomy = FromSchema<typeof autonomy>
export type AgentOptions = Omit<FromSchema<typeof agentOptionsSchema>, 'autonomous'> & {
  autonomous?: boolean | Autonomy
}

/** The key, in the `_meta` of a `session_info_update`, under which the agent sends a `Report`. */
export const REPORT_KEY = 'vitest-aec'

/** What ACP has no words for: a line of any session's trajectory, or the end of a child. */
export type Report = TrajectoryEntry | { role: 'end'; session_id: string; timestamp?: string; end: string }

/** The agent's program, for `ownPath`. */
export const AGENT_PROGRAM = 'dist/src/agent/main.js'

/** With this variable set, the jobs that its commands leave in the background outlive the agent. */
export const KEEP_JOBS = 'AEC_KEEP_JOBS'
