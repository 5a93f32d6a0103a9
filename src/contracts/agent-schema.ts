import type { FromSchema } from './from-schema.ts'
import { THINKING_LEVELS } from './providers.ts'
import { baseUrl, env, flag, grants, model, text, texts, word } from './schema-parts.ts'

const options = { type: 'object', additionalProperties: {}, description: "The harness's own settings." } as const

const mcpServer = {
  type: 'object',
  additionalProperties: false,
  expected: 'a mapping with "command" or "url"',
  properties: {
    command: {
      anyOf: [text, { type: 'array', items: word, minItems: 1 }],
      expected: 'the program and its arguments, such as [node, ./server.mjs]',
      description: "A stdio server. The agent starts it, in the agent's own sandbox.",
    },
    env,
    url: {
      type: 'string',
      pattern: '^https?://(?![^/]*@)\\S+$',
      expected: 'an http or https URL with no user or token',
      description: 'A running server. The agent is granted its host and port.',
    },
    headers: { type: 'object', additionalProperties: text, description: 'For `url`.' },
    transport: { type: 'string', enum: ['http', 'sse'], description: 'For `url`. Default: http.' },
  },
} as const
const mcp_servers = {
  type: 'object',
  propertyNames: {
    type: 'string',
    pattern: '^[A-Za-z0-9][\\w-]{0,39}$',
    expected: 'a name of letters, digits and "_-"',
  },
  additionalProperties: mcpServer,
  description: 'MCP servers that the agent gets, by name.',
} as const

const thinking = {
  type: 'string',
  enum: THINKING_LEVELS,
  description: 'How hard the model thinks. Default: as the harness does.',
} as const
const values = {
  type: 'array',
  minItems: 1,
  uniqueItems: true,
  items: {},
  expected: 'a list of values, none twice',
} as const
const matrix = {
  type: 'object',
  minProperties: 1,
  properties: {
    model: { ...values, items: model, description: 'Models, each as "provider/id".' },
    thinking: { ...values, items: thinking, description: 'Levels of thinking.' },
    options: {
      type: 'object',
      minProperties: 1,
      additionalProperties: values,
      description: 'Lists of values, by the name of an option.',
    },
  },
  additionalProperties: values,
  expected: 'a mapping with lists for "model", "thinking" or keys of "options"',
  description: 'One agent for each combination of these values.',
} as const

export const agent = {
  type: 'object',
  additionalProperties: false,
  required: ['harness'],
  properties: {
    harness: { ...text, description: 'A built-in harness, or the path of a file that exports one.' },
    model: { ...model, description: '"provider/id", such as openai/gpt-5.5.' },
    thinking,
    matrix,
    base_url: baseUrl,
    gateway: { ...flag, description: 'False sends model calls direct, through `secrets` and `network`.' },
    allow: {
      type: 'object',
      additionalProperties: false,
      description: 'What the gateway lets through beside calls to `model`.',
      properties: {
        models: {
          ...texts,
          items: model,
          description: 'Other models of the same provider, for calls or for embeddings.',
        },
        hosted_tools: { ...texts, description: 'Tools that the provider runs, such as web_search.' },
      },
    },
    command: {
      type: 'array',
      items: word,
      minItems: 1,
      expected: 'a list of the program and its arguments, such as [node, ./agent.mjs]',
      description: 'The program and its arguments. An item that starts with ./ or ../ is a path.',
    },
    root: { ...text, description: "The agent's own folder, which is mounted and digested whole." },
    env,
    options,
    mcp_servers,
    ...grants,
  },
} as const

export const treatment = {
  type: 'object',
  additionalProperties: false,
  expected: 'a mapping; write {} for none',
  properties: {
    skills: { ...texts, description: 'Paths, globs, `aec:NAME` or `prime:NAME`.' },
    instruction: { ...text, description: "Appended to the task's instruction." },
    instruction_file: { ...text, description: "A file whose text is appended to the task's instruction." },
    env,
    options,
    mcp_servers,
  },
} as const

export type AgentConfig = FromSchema<typeof agent>
export type McpServerConfig = FromSchema<typeof mcpServer>
export type TreatmentConfig = FromSchema<typeof treatment>
