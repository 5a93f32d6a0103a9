import { z } from 'zod'

// The fields and rules of ATIF v1.8, from Harbor's RFC 0001, as far as they apply to text and embedded subagents.
const extra = z.record(z.string(), z.unknown()).optional()
const count = z.int().nonnegative().optional()
const result = z.strictObject({
  source_call_id: z.string().optional(),
  content: z.string().optional(),
  subagent_trajectory_ref: z.array(z.strictObject({ trajectory_id: z.string() })).optional(),
  extra,
})
const anyStep = {
  step_id: z.int(),
  timestamp: z.iso.datetime().optional(),
  message: z.string(),
  observation: z.strictObject({ results: z.array(result) }).optional(),
  extra,
}
const step = z.union([
  z.strictObject({ ...anyStep, source: z.enum(['system', 'user']) }),
  z.strictObject({
    ...anyStep,
    source: z.literal('agent'),
    model_name: z.string().optional(),
    reasoning_content: z.string().optional(),
    llm_call_count: z.int().positive().optional(),
    tool_calls: z
      .array(z.strictObject({ tool_call_id: z.string(), function_name: z.string(), arguments: extra.unwrap() }))
      .optional(),
    metrics: z
      .strictObject({
        prompt_tokens: count,
        completion_tokens: count,
        cached_tokens: count,
        cost_usd: z.number().optional(),
        extra,
      })
      .optional(),
  }),
])
const distinct = (items: string[]) => new Set(items).size === items.length

export const atif = z
  .strictObject({
    schema_version: z.literal('ATIF-v1.8'),
    session_id: z.string(),
    trajectory_id: z.string(),
    agent: z.strictObject({ name: z.string(), version: z.string(), model_name: z.string().optional(), extra }),
    steps: z.array(step).min(1),
    notes: z.string().optional(),
    final_metrics: z
      .strictObject({
        total_prompt_tokens: count,
        total_completion_tokens: count,
        total_cached_tokens: count,
        total_cost_usd: z.number().optional(),
        extra,
      })
      .optional(),
    subagent_trajectories: z.array(z.lazy(() => atif)).optional(),
    extra,
  })
  .refine(({ steps }) => steps.every(({ step_id }, index) => step_id === index + 1), 'steps count from 1')
  .refine(
    ({ steps }) =>
      steps.every(({ tool_calls = [], observation }) => {
        const ids = tool_calls.map(({ tool_call_id }) => tool_call_id)
        const sources = observation?.results.flatMap(({ source_call_id }) => source_call_id ?? []) ?? []
        return distinct(ids) && sources.every((id) => ids.includes(id))
      }),
    'a result belongs to one call of its own step',
  )
  .refine(({ steps, subagent_trajectories = [] }) => {
    const ids = subagent_trajectories.map(({ trajectory_id }) => trajectory_id)
    const refs = steps.flatMap(
      ({ observation }) => observation?.results.flatMap((r) => r.subagent_trajectory_ref ?? []) ?? [],
    )
    return (
      distinct(ids) &&
      refs
        .map(({ trajectory_id }) => trajectory_id)
        .sort()
        .join() === ids.sort().join()
    )
  }, 'each subagent is referred to once')
