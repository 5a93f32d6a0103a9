import type { FromSchema } from './from-schema.ts'
import { RECORDED_MODES } from './isolation.ts'

export const RECORD_SCHEMA = 'aec.trial-record/1'

/** `src/validity/causes.ts` says whose fault each one is, and what is retried. */
const INVALID_CODES = [
  'provider_error',
  'start_failed',
  'harness_failed',
  'host_error',
  'interrupted',
  'staging_failed',
  'candidate_changed',
  'task_refused',
  'no_solution',
  'input_changed',
  'image_failed',
  'setup_failed',
  'verifier_unhealthy',
  'reward_out_of_range',
  'replay_differs',
  'not_rebuildable',
  'cancelled',
  'budget',
  'needs_live_call',
] as const

export const MODEL_COMPLETIONS = [
  'end_turn',
  'max_tokens',
  'max_turn_requests',
  'refusal',
  'cancelled',
  'children_aborted',
  'stopped_mid_task',
] as const

const text = { type: 'string' } as const
const number = { type: 'number' } as const
const flag = { type: 'boolean' } as const
const none = { type: 'null' } as const
const optionalText = { type: ['string', 'null'] } as const
const optionalNumber = { type: ['number', 'null'] } as const
const texts = { type: 'array', items: text } as const

const spendFields = {
  model_calls: optionalNumber,
  input_tokens: { ...optionalNumber, description: 'Without cached tokens.' },
  output_tokens: optionalNumber,
  cache_read_tokens: optionalNumber,
  cache_write_tokens: optionalNumber,
  cost_usd: optionalNumber,
} as const

const spend = {
  type: 'object',
  properties: spendFields,
  required: ['model_calls', 'input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens', 'cost_usd'],
} as const

const usage = {
  type: 'object',
  description: 'Root plus descendants. When not `complete`, the figures are lower bounds.',
  properties: {
    ...spendFields,
    source: { enum: ['gateway', 'agent', null], description: 'Who counted it.' },
    complete: { ...flag, description: 'False if some call was not counted, or not priced.' },
    served_models: { ...texts, description: 'The models that answered, as the gateway saw them.' },
    served_for: {
      type: 'object',
      additionalProperties: texts,
      description: 'The same, by the model that was asked for.',
    },
    replayed_calls: { ...number, description: 'How many of the calls were answered from a recording.' },
    paid_usd: { ...optionalNumber, description: 'The part of `cost_usd` that this attempt paid for.' },
    no_reply: { ...text, description: 'Why the agent got no reply that it could use, if it got none.' },
  },
  required: [...spend.required, 'source', 'complete'],
} as const

const difference = {
  type: 'object',
  description: "Where a request first differed from the baseline's.",
  properties: { where: text, call: number, before: optionalText, after: optionalText },
  required: ['where', 'call', 'before', 'after'],
} as const

const replay = {
  type: 'object',
  description: "Set if the trial ran against a baseline's recording, or went on from an earlier attempt's calls.",
  properties: {
    pass: { enum: ['free', 'unpaid', 'paid', null] },
    baseline_calls: number,
    saved_usd: number,
    resumed_calls: { ...number, description: 'Calls that an earlier attempt paid for.' },
    resumed_usd: number,
    cold_cache_usd: {
      ...number,
      description: 'What the first live call cost more, since the calls before it filled no cache.',
    },
    difference: { anyOf: [difference, none] },
    baseline_reward: { ...number, description: "Set where the trial's folder has the baseline's trajectory." },
  },
  required: ['pass', 'baseline_calls', 'saved_usd', 'resumed_calls', 'resumed_usd', 'cold_cache_usd', 'difference'],
} as const

const skill = {
  type: 'object',
  properties: {
    name: text,
    digest: text,
    read: { type: ['boolean', 'null'], description: 'Whether the agent got its text. Null if that cannot be told.' },
  },
  required: ['name', 'digest', 'read'],
} as const

const providerError = {
  type: 'object',
  properties: { status: optionalNumber, message: text },
  required: ['status', 'message'],
} as const

const truncation = {
  enum: [
    'time',
    'cost_usd',
    'actions',
    'sessions',
    'model_calls',
    'tokens',
    'memory',
    'processes',
    'disk',
    'budget',
    'cancelled',
  ],
} as const

const enforcedLimits = {
  type: 'object',
  description: 'The limits that were enforced, with sizes in bytes. Null where there was none.',
  properties: {
    memory: optionalNumber,
    processes: optionalNumber,
    disk: optionalNumber,
    cpus: optionalNumber,
    cgroup: { ...flag, description: "Whether the kernel held them too, beside the runner's watch." },
  },
  required: ['memory', 'processes', 'disk', 'cpus', 'cgroup'],
} as const

const outcome = {
  type: 'object',
  description: 'Four separate facts, and the exit code. None implies another.',
  properties: {
    task_termination: { ...optionalText, description: 'Why the world, or the simulated user, ended it.' },
    host_truncation: { anyOf: [truncation, none], description: 'The limit or the event that stopped the agent.' },
    model_completion: {
      enum: [...MODEL_COMPLETIONS, null],
      description: 'How the agent ended its turn. Null after a crash.',
    },
    provider_error: { anyOf: [providerError, none], description: 'The error that ended it.' },
    exit_code: optionalNumber,
  },
  required: ['task_termination', 'host_truncation', 'model_completion', 'provider_error', 'exit_code'],
} as const

const session = {
  type: 'object',
  description: 'One conversation: a root agent or one of its descendants.',
  properties: {
    id: text,
    parent_session_id: optionalText,
    parent_tool_call_id: { ...optionalText, description: 'The call that started it.' },
    duration_seconds: optionalNumber,
    usage: { anyOf: [spend, none], description: "This session's own calls, without its descendants'." },
    end: optionalText,
  },
  required: ['id', 'parent_session_id', 'parent_tool_call_id', 'duration_seconds', 'usage', 'end'],
} as const

const invalidReason = {
  type: 'object',
  properties: { code: { enum: INVALID_CODES }, message: text },
  required: ['code', 'message'],
} as const

const evaluation = {
  type: 'object',
  properties: {
    valid: { ...flag, description: "False if it has no score, through a fault that is not the agent's." },
    reward: { ...optionalNumber, description: 'From 0 to 1.' },
    metrics: {
      anyOf: [{ type: 'object', additionalProperties: number }, none],
      description: 'Every metric of the scorers, by name.',
    },
    invalid_reason: { anyOf: [invalidReason, none] },
    output_fault: { ...optionalText, description: "How the agent's work made a sound verifier fail. It is scored." },
    details: {
      anyOf: [{ type: 'object', additionalProperties: {} }, none],
      description: "The verifier's own details, the world's evaluation, or each scorer's reason.",
    },
    usage: {
      ...usage,
      description: "The judges' and the simulated user's, with that of any control which it started.",
    },
  },
  required: ['valid', 'reward', 'metrics', 'invalid_reason', 'output_fault', 'details'],
} as const

const step = {
  type: 'object',
  description: 'The result of one step of a task.',
  properties: {
    name: text,
    reward: number,
    metrics: { type: 'object', additionalProperties: number },
    output_fault: evaluation.properties.output_fault,
    details: evaluation.properties.details,
    host_truncation: outcome.properties.host_truncation,
  },
  required: ['name', 'reward', 'metrics', 'output_fault', 'details', 'host_truncation'],
} as const

const artefact = {
  type: 'object',
  properties: {
    role: { enum: ['output', 'log', 'trajectory', 'work'] },
    path: { ...text, description: "Relative to the trial's folder." },
    sha256: text,
    bytes: number,
  },
  required: ['role', 'path', 'sha256', 'bytes'],
} as const

const answerFile = {
  type: 'object',
  description: 'Set if the runner wrote or mended the declared answer file.',
  properties: {
    path: text,
    written_by: { enum: ['agent', 'runner'], description: '`runner` if it holds the final text.' },
    mended: { ...number, description: 'How many references were mended.' },
  },
  required: ['path', 'written_by', 'mended'],
} as const

const frozen = {
  type: 'object',
  description: 'The work that was scored. Null if the trial ended before that.',
  properties: {
    digest: text,
    deleted: { ...texts, description: 'The first 5,000 staged files that the agent removed.' },
    rebuildable: { ...flag, description: "Whether the trial's folder holds all that is needed to score it again." },
    answer_file: { anyOf: [answerFile, none] },
    outside: {
      type: 'object',
      description: 'In an image: the first 500 paths of each kind outside the working directory. A folder ends in "/".',
      properties: { changed: texts, deleted: texts, added: texts, unlisted: { type: 'integer' } },
      required: ['changed', 'deleted', 'added', 'unlisted'],
    },
  },
  required: ['digest', 'deleted', 'rebuildable', 'answer_file'],
} as const

const cut = {
  type: 'object',
  description: 'Evidence that was cut or left out.',
  properties: { path: text, reason: text },
  required: ['path', 'reason'],
} as const

export const recordSchema = {
  type: 'object',
  description: 'The result of one trial. Unknown is null, never 0.',
  properties: {
    schema: { const: RECORD_SCHEMA },
    run_id: text,
    trial_id: { ...text, description: 'suite/task/agent/treatment/repetition.' },
    suite: text,
    repetition: { ...number, description: 'Counts from 1.' },
    attempt: { ...number, description: 'Which try at the trial this is. Only an invalid one is tried again.' },
    digest: { ...text, description: 'Covers the task, agent, treatment, limits and isolation.' },
    task: {
      type: 'object',
      properties: {
        id: text,
        kind: { enum: ['artefact', 'world'] },
        digest: { ...text, description: 'Covers what the agent is given, its environment included.' },
        verifier_digest: { ...text, description: 'Covers its scorers, their grants and the rule for the reward.' },
        tags: { type: 'object', additionalProperties: { anyOf: [text, texts] }, description: 'They are in no digest.' },
      },
      required: ['id', 'kind', 'digest', 'verifier_digest'],
    },
    agent: {
      type: 'object',
      properties: {
        name: text,
        harness: text,
        model: optionalText,
        thinking: text,
        version: optionalText,
        digest: text,
      },
      required: ['name', 'harness', 'model', 'version', 'digest'],
    },
    treatment: {
      type: 'object',
      properties: { name: text, digest: text, skills: { type: 'array', items: skill, description: 'In order.' } },
      required: ['name', 'digest', 'skills'],
    },
    environment: {
      type: 'object',
      properties: {
        kind: { enum: ['host', 'image'] },
        image: { ...text, description: "The engine's id of the image in which the agent worked." },
        limits: enforcedLimits,
      },
      required: ['kind'],
    },
    isolation: {
      type: 'object',
      properties: {
        mode: { enum: RECORDED_MODES },
        benchmark_valid: {
          ...flag,
          description:
            'True for a valid trial with no human intervention, in a sandbox that passed its self-test or with no process at all.',
        },
        intervened: { ...flag, description: 'True if a person cancelled it, or sent it a message.' },
        refused_connections: { ...texts, description: 'Where the agent tried to connect, and was not let through.' },
        reached_hosts: { ...texts, description: 'Where the agent connected, beside the gateway.' },
        verifier_reached_hosts: { ...texts, description: 'The same for the scorers.' },
        task_reached_hosts: { ...texts, description: "The same for the task's own services, hooks and scripts." },
      },
      required: ['mode', 'benchmark_valid', 'intervened', 'refused_connections'],
    },
    outcome,
    sessions: { type: 'array', items: session },
    tools: {
      type: 'object',
      additionalProperties: { type: 'integer' },
      description: 'How often each tool was called, by the trajectory. Absent if none was.',
    },
    evaluation,
    steps: { type: 'array', items: step },
    usage,
    replay,
    timing: {
      type: 'object',
      properties: {
        started_at: text,
        ended_at: text,
        agent_seconds: optionalNumber,
        verifier_seconds: optionalNumber,
        agent_seconds_given_back: {
          type: 'number',
          description:
            'Time in which the host did not keep up. It is no part of the two above, and is absent if there was none.',
        },
        verifier_seconds_given_back: { type: 'number' },
      },
      required: ['started_at', 'ended_at', 'agent_seconds', 'verifier_seconds'],
    },
    artefacts: { type: 'array', items: artefact, description: 'Each file that is kept.' },
    frozen: { anyOf: [frozen, none] },
    cuts: { type: 'array', items: cut },
  },
  required: [
    'schema',
    'run_id',
    'trial_id',
    'suite',
    'repetition',
    'attempt',
    'digest',
    'task',
    'agent',
    'treatment',
    'environment',
    'isolation',
    'outcome',
    'sessions',
    'evaluation',
    'usage',
    'timing',
    'artefacts',
    'frozen',
    'cuts',
  ],
} as const

export type TrialRecord = FromSchema<typeof recordSchema>
export type TaskKind = TrialRecord['task']['kind']
export type SkillRecord = FromSchema<typeof skill>
export type Outcome = FromSchema<typeof outcome>
export type Truncation = FromSchema<typeof truncation>
export type EnforcedLimits = FromSchema<typeof enforcedLimits>
export type ModelCompletion = (typeof MODEL_COMPLETIONS)[number]
export type ProviderError = FromSchema<typeof providerError>
export type SessionRecord = FromSchema<typeof session>
export type InvalidCode = (typeof INVALID_CODES)[number]
export type StepRecord = FromSchema<typeof step>
export type Evaluation = FromSchema<typeof evaluation>
export type Spend = FromSchema<typeof spend>
export type Usage = FromSchema<typeof usage>
export type Replay = FromSchema<typeof replay>
export type UsageSource = NonNullable<Usage['source']>
export type Artefact = FromSchema<typeof artefact>
export type Kept = Pick<TrialRecord, 'artefacts' | 'cuts'>
export type Frozen = FromSchema<typeof frozen>
export type Cut = FromSchema<typeof cut>
