// The keys of Harbor's task.toml. Harbor ignores any other key, so those pass here too.
import type { FromSchema } from '../../contracts/from-schema.ts'
import { countOrNone, flag, mapping, size, text, texts } from '../../contracts/schema-parts.ts'

const anyText = { type: 'string', expected: 'text, in quotes' } as const
const anyTexts = { type: 'array', items: anyText, expected: 'a list' } as const
const textsByName = { type: 'object', additionalProperties: anyText } as const
const seconds = { type: 'number', exclusiveMinimum: 0, expected: 'a number of seconds above 0' } as const
const wait = { type: 'number', minimum: 0, expected: 'a number of seconds' } as const
const megabytes = { type: 'number', exclusiveMinimum: 0, expected: 'a number of megabytes above 0' } as const
const user = { anyOf: [text, countOrNone], expected: "a user's name or id" } as const
const service = { type: 'string', pattern: '^[a-zA-Z0-9][\\w.-]*$', expected: "a compose service's name" } as const

/** A near miss would otherwise pass as a key of the author's own, and the default would hold. */
const noMisspeltTimeout = {
  not: { pattern: '^time_?out(_?(s|secs|seconds?|ms)|[Ss]ec)?$' },
  expected: 'spelt "timeout_sec"',
} as const

const network = { network_mode: { enum: ['public', 'no-network', 'allowlist'] }, allowed_hosts: texts } as const

const healthcheck = {
  type: 'object',
  required: ['command'],
  properties: {
    command: text,
    interval_sec: wait,
    timeout_sec: seconds,
    start_period_sec: wait,
    start_interval_sec: wait,
    retries: countOrNone,
  },
} as const

const mcpServer = {
  type: 'object',
  required: ['name'],
  properties: {
    name: text,
    transport: { enum: ['sse', 'streamable-http', 'http', 'stdio'] },
    url: text,
    command: text,
    args: anyTexts,
    headers: {
      type: 'object',
      propertyNames: { pattern: "^[!#$%&'*+.^`|~\\w-]+$", expected: "an HTTP header's name" },
      additionalProperties: { type: 'string', pattern: '^[^\\r\\n]*$', expected: 'one line of text' },
    },
  },
} as const

const environment = {
  type: 'object',
  properties: {
    ...network,
    allow_internet: flag,
    build_timeout_sec: seconds,
    docker_image: text,
    os: text,
    cpus: { type: 'number', exclusiveMinimum: 0, expected: 'a number above 0' },
    memory_mb: megabytes,
    storage_mb: megabytes,
    memory: size,
    storage: size,
    gpus: countOrNone,
    gpu_types: texts,
    tpu: { type: 'object', required: ['type', 'topology'], properties: { type: text, topology: text } },
    mcp_servers: { type: 'array', items: mcpServer },
    env: textsByName,
    skills_dir: text,
    healthcheck,
    workdir: text,
  },
} as const

const agent = {
  type: 'object',
  propertyNames: noMisspeltTimeout,
  properties: { ...network, timeout_sec: seconds, user },
} as const

const hook = {
  type: 'object',
  required: ['command'],
  properties: { command: text, service, timeout_sec: seconds, user },
} as const

const verifier = {
  ...agent,
  properties: {
    ...agent.properties,
    env: textsByName,
    environment_mode: { enum: ['shared', 'separate'] },
    environment,
    collect: { type: 'array', items: hook },
  },
} as const

const source = { type: 'string', pattern: '^(?!(.*/)?\\.\\.(/|$)).', expected: 'a path without ".."' } as const
const destination = {
  type: 'string',
  pattern: '^(?!/|\\./*$|manifest\\.json/*$|(.*/)?\\.\\.(/|$))[^\\\\]*$',
  expected: 'a relative path without "..", other than manifest.json',
} as const
const artifact = {
  type: 'object',
  required: ['source'],
  properties: { source, destination, exclude: texts, service },
} as const
const artifacts = { type: 'array', items: { anyOf: [source, artifact], expected: 'a path or a table' } } as const

const step = {
  type: 'object',
  required: ['name'],
  properties: {
    name: {
      type: 'string',
      maxLength: 255,
      pattern: '^[^<>:"/\\\\|?*\\x00-\\x1f\\x7f]+(?<![. ])$',
      expected: "a folder's name that every system allows",
    },
    agent,
    verifier,
    min_reward: {
      anyOf: [{ type: 'number' }, { type: 'object', additionalProperties: { type: 'number', expected: 'a number' } }],
      expected: 'a number, or a table of numbers',
    },
    healthcheck,
    artifacts,
  },
} as const

const author = { type: 'object', required: ['name'], properties: { name: anyText, email: anyText } } as const
const task = {
  type: 'object',
  properties: {
    name: text,
    version: text,
    description: anyText,
    authors: { type: 'array', items: author },
    keywords: anyTexts,
  },
} as const

export const taskSchema = {
  type: 'object',
  properties: {
    schema_version: anyText,
    source: anyText,
    task,
    metadata: mapping,
    agent,
    verifier,
    environment,
    solution: { type: 'object', properties: { env: textsByName } },
    artifacts,
    steps: { type: 'array', items: step },
    multi_step_reward_strategy: { enum: ['mean', 'final'] },
    canonical_refs: { type: 'object', additionalProperties: text },
  },
} as const

export type TaskTable = FromSchema<typeof taskSchema>
export type StepTable = FromSchema<typeof step>
export type EnvironmentTable = FromSchema<typeof environment>
export type NetworkTable = Pick<EnvironmentTable, 'network_mode' | 'allowed_hosts'>
