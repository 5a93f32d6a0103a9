// The keys of a compose file that are honoured. `unhonoured.ts` judges all others.
import type { FromSchema } from '../../../contracts/from-schema.ts'
import { text, texts } from '../../../contracts/schema-parts.ts'

const nothing = { type: 'null' } as const
const anyText = { type: 'string' } as const
/** A variable gives text even where a number or a flag is meant. */
const scalar = { anyOf: [anyText, { type: 'number' }, { type: 'boolean' }], expected: 'a plain value' } as const
const words = {
  anyOf: [anyText, { type: 'array', items: scalar }, nothing],
  expected: 'a command, or a list of its words',
} as const
const variables = {
  anyOf: [texts, { type: 'object', additionalProperties: { anyOf: [...scalar.anyOf, nothing] } }, nothing],
  expected: 'a mapping, or a list of NAME=VALUE',
} as const
const duration = {
  type: 'string',
  pattern: '^(0|(\\d+(\\.\\d+)?(ns|us|ms|s|m|h))+)$',
  expected: 'a time such as 30s or 1m30s',
} as const

const build = {
  type: 'object',
  properties: { context: text, dockerfile: text, args: variables, target: text },
} as const

const healthcheck = {
  type: 'object',
  properties: {
    test: words,
    disable: scalar,
    interval: duration,
    timeout: duration,
    start_period: duration,
    start_interval: duration,
    retries: { anyOf: [{ type: 'integer' }, { type: 'string', pattern: '^\\d+$' }], expected: 'a whole number' },
  },
} as const

const dependency = {
  type: 'object',
  properties: { condition: { enum: ['service_started', 'service_healthy', 'service_completed_successfully'] } },
} as const

const volume = {
  type: 'object',
  required: ['target'],
  properties: { type: text, source: anyText, target: text, read_only: scalar },
} as const

const envFile = { type: 'object', required: ['path'], properties: { path: text, required: scalar } } as const
const membership = { anyOf: [{ type: 'object', properties: { aliases: texts } }, nothing] } as const
const named = { type: 'object', additionalProperties: { anyOf: [{ type: 'object' }, nothing] } } as const

export const serviceSchema = {
  type: 'object',
  expected: 'a mapping',
  properties: {
    image: text,
    build: { anyOf: [text, build], expected: 'a folder, or a mapping' },
    entrypoint: words,
    command: words,
    working_dir: text,
    user: scalar,
    hostname: text,
    container_name: text,
    environment: variables,
    env_file: { anyOf: [text, { type: 'array', items: { anyOf: [text, envFile] } }], expected: 'a path, or a list' },
    healthcheck,
    depends_on: {
      anyOf: [texts, { type: 'object', additionalProperties: dependency }],
      expected: 'a list or a mapping',
    },
    links: texts,
    profiles: texts,
    volumes: { type: 'array', items: { anyOf: [text, volume], expected: 'text, or a mapping' } },
    networks: { anyOf: [texts, { type: 'object', additionalProperties: membership }], expected: 'a list or a mapping' },
  },
} as const

export const composeSchema = {
  type: 'object',
  expected: 'a mapping',
  properties: {
    services: {
      type: 'object',
      propertyNames: { pattern: '^[a-zA-Z0-9][\\w.-]*$', expected: 'made of letters, digits, "_", "." and "-"' },
      additionalProperties: serviceSchema,
    },
    volumes: { anyOf: [named, nothing] },
    networks: { anyOf: [named, nothing] },
  },
} as const

export type ServiceTable = FromSchema<typeof serviceSchema>
export type VariablesTable = FromSchema<typeof variables>

export interface ComposeTable {
  services: Record<string, ServiceTable>
  volumes?: Record<string, object | null> | null
  networks?: Record<string, object | null> | null
}
