import { type AgentConfig, agent, type TreatmentConfig, treatment } from './agent-schema.ts'
import type { FromSchema } from './from-schema.ts'
import { gate } from './gate-schema.ts'
import { ISOLATION_MODES } from './isolation.ts'
import { PROVIDERS } from './providers.ts'
import { baseUrl, count, grants, model, share, size, text, texts } from './schema-parts.ts'
import { type TaskEntry, type TaskSettings, taskEntry, taskSettings } from './task-schema.ts'

const dollars = { type: 'number', exclusiveMinimum: 0, expected: 'a number of dollars above 0' } as const
const name = {
  type: 'string',
  pattern: '^[\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_.+@ -]{0,79}$',
  expected: 'a name of up to 80 letters, digits, spaces and "_.+@-"',
} as const
const rate = { type: 'number', minimum: 0, expected: 'dollars for a million tokens, 0 or more' } as const
const prices = {
  type: 'object',
  propertyNames: model,
  additionalProperties: {
    type: 'object',
    additionalProperties: false,
    required: ['input', 'output'],
    properties: {
      input: { ...rate, description: 'For input that is not cached.' },
      output: { ...rate, description: 'For output, with thoughts.' },
      cache_read: { ...rate, description: 'Default: as `input`.' },
      cache_write: { ...rate, description: 'Default: as `input`.' },
      cache_write_1h: { ...rate, description: "For Anthropic's one-hour cache. Default: twice `input`." },
    },
  },
  description: 'Dollars for a million tokens, by "provider/id". They replace the bundled prices.',
} as const

const isolationMode = { type: 'string', enum: ['sandbox', ...ISOLATION_MODES] } as const

const settings = {
  agents: {
    type: 'object',
    propertyNames: name,
    additionalProperties: agent,
    minProperties: 1,
    description: 'By name. Required, here or in `defaults`.',
  },
  treatments: {
    type: 'object',
    propertyNames: name,
    additionalProperties: treatment,
    minProperties: 1,
    description: 'The first is the control. Default: one, `open`.',
  },
  repetitions: { ...count, description: 'Trials for each task, agent and treatment. Default: 1.' },
  retries: {
    type: 'integer',
    minimum: 0,
    maximum: 20,
    description: 'Further attempts at an invalid trial. A valid one never runs twice. Default: 2.',
  },
  min_reward: { ...share, description: 'Fails any trial that scores less.' },
  isolation: {
    anyOf: [isolationMode, { type: 'array', items: isolationMode, minItems: 1 }],
    expected: 'an isolation mode or a list of them',
    description: 'Of a list, the earliest mode that can start here is used. Default: sandbox.',
  },
  limits: {
    type: 'object',
    additionalProperties: false,
    description: 'For each trial.',
    properties: {
      time: {
        type: ['string', 'number'],
        exclusiveMinimum: 0,
        pattern: '^(?=.*[1-9])([0-9]+(\\.[0-9]+)? ?(ms|s|m|h) ?)+$',
        expected: 'seconds, or a duration such as 90s, 15m or 1h30m',
        description:
          "The agent's time, for each step: seconds, or a duration such as 90s or 1h30m. Default: the task's; else 30m for a world, and otherwise none.",
      },
      cost_usd: { ...dollars, description: 'Dollars, over the root agent and its descendants. Default: none.' },
      actions: { ...count, description: "World actions, refused ones too. Default: the world's, or else 10,000." },
      sessions: { ...count, description: "Starts of the agent. Default: the world's, or else 100." },
      model_calls: { ...count, description: 'Over the root agent and its descendants. Default: none.' },
      tokens: {
        ...count,
        description: 'Over the root agent and its descendants, cached ones included. Default: none.',
      },
      memory: { ...size, description: "A size such as 512M. Default: the task's, or else 8G." },
      processes: { ...count, description: 'Processes alive at once. Default: 1,024.' },
      disk: { ...size, description: "A size such as 4G. Default: the task's, or else 10G." },
    },
  },
  budget: {
    type: 'object',
    additionalProperties: false,
    required: ['cost_usd'],
    properties: { cost_usd: { ...dollars, description: 'Dollars, over agents, judges and simulated users.' } },
    description: "For the suite's whole run, with retries and resumes.",
  },
  prices,
  verifier: {
    type: 'object',
    additionalProperties: false,
    properties: {
      ...grants,
      model: { ...model, description: "A model that verifiers may call through the gateway, and the judges' default." },
      base_url: baseUrl,
    },
    description:
      "What verifiers and `command` scorers are granted. The health check's solution has it too. Default: nothing.",
  },
  gate,
  ...taskSettings,
} as const

export const suiteSchema = {
  type: 'object',
  additionalProperties: false,
  required: ['tasks'],
  expected: 'a mapping with "tasks" and "agents"',
  properties: {
    name: { ...name, description: "Unique in the project. Default: the file's stem." },
    tasks: {
      type: 'array',
      minItems: 1,
      expected: 'a list of one or more tasks',
      items: { anyOf: [text, taskEntry], expected: 'a path, or a mapping with "path", "dataset" or "world"' },
      description: 'Each entry is the path of packages, or a mapping.',
    },
    ...settings,
  },
} as const

export const configSchema = {
  type: 'object',
  additionalProperties: false,
  properties: {
    include: {
      ...texts,
      description:
        'Globs of suite files. A file in a package, a skill or a run is never one. Default: `suites/**/*.{yaml,yml}`.',
    },
    suites: {
      type: 'array',
      items: { ...suiteSchema, required: ['name', 'tasks'] },
      description: 'Suites with the keys above. Each needs a `name`.',
    },
    defaults: {
      type: 'object',
      additionalProperties: false,
      properties: settings,
      description:
        "Any key of a suite but `name` and `tasks`. A suite's own key replaces it, but `limits` are merged one by one.",
    },
    prices,
    queue: { ...text, description: 'The Redis URL of a queue that `aec worker` processes serve.' },
    store: {
      ...text,
      description: "The URL of an S3-compatible bucket, or a shared folder, that carries workers' evidence.",
    },
    concurrency: {
      ...count,
      description: 'Trials at once, over all suites. Default: 4, whatever the number of cores.',
    },
    providers: {
      type: 'object',
      propertyNames: { type: 'string', enum: PROVIDERS },
      additionalProperties: {
        type: 'object',
        additionalProperties: false,
        required: ['concurrency'],
        properties: { concurrency: { ...count, description: "Trials at once on this provider's models." } },
      },
      description: 'By the name of a provider, such as anthropic.',
    },
  },
} as const

export type SuiteConfig = FromSchema<typeof suiteSchema>
export type ProjectConfig = FromSchema<typeof configSchema>
/** One task under one agent and treatment. */
export interface TrialOptions
  extends Pick<SuiteConfig, 'isolation' | 'limits' | 'prices' | 'verifier' | 'retries'>,
    TaskSettings {
  task: string | TaskEntry
  agent: Omit<AgentConfig, 'matrix'> & { name?: string }
  treatment?: TreatmentConfig & { name?: string }
}
