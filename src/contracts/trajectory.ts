import type { Spend } from './record.ts'

/** One line of `trajectory.jsonl`. A session's `session` line comes before its other lines. */
export type TrajectoryEntry = { session_id: string; timestamp?: string } & (
  | { role: 'session'; parent_session_id: string | null; parent_tool_call_id: string | null; name?: string }
  | { role: 'system' | 'user' | 'assistant' | 'reasoning' | 'error'; content: string; simulated?: true }
  | { role: 'tool_call'; tool_call_id: string; tool_name: string; arguments: unknown }
  | { role: 'tool_result'; tool_call_id: string; content: string; is_error: boolean }
  | { role: 'model_response'; model: string | null; usage: Spend | null; stop_reason?: string }
  | { role: 'agent_message'; from_session_id: string | null; content: string }
  | {
      role: 'world_action'
      action: string
      arguments: unknown
      accepted: boolean
      code: string
      result?: unknown
      observed?: string
    }
  | { role: 'host_control'; control: string; arguments?: unknown; result?: unknown; observed?: string }
)

/** A line as its writer gives it, before the id of its session is added. */
export type WithoutSession<Line> = Line extends unknown ? Omit<Line, 'session_id'> : never
