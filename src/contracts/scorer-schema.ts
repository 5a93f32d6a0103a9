// The keys of a suite that are for data sets, scorers and simulated users.
import type { FromSchema } from './from-schema.ts'
import { baseUrl, count, flag, mapping, model, seconds, shellCommand, text, texts } from './schema-parts.ts'

const value = { type: ['string', 'number', 'boolean'], expected: 'text' } as const
const values = { anyOf: [value, { type: 'array', items: value, minItems: 1 }], expected: 'text, or a list' } as const
const amount = { type: ['string', 'number'], expected: 'a number' } as const

export const chatOptions = {
  description: "Settings of the model's calls.",
  type: 'object',
  additionalProperties: false,
  properties: {
    temperature: {
      type: 'number',
      minimum: 0,
      expected: 'a number, 0 or more',
      description: "Default: the provider's.",
    },
    max_tokens: { ...count, description: "The longest reply. Default: the provider's, or 8,192 for Anthropic." },
    body: { ...mapping, additionalProperties: {}, description: "More fields for the request, in the provider's form." },
  },
} as const

const scorer = {
  type: 'object',
  additionalProperties: false,
  properties: {
    equals: { ...values, description: 'The whole text, without white space at its ends. Of a list, any one will do.' },
    contains: { ...values, description: 'A part of the text. Of a list, any one will do.' },
    matches: { ...text, description: 'A regular expression that is found in the text.' },
    number: { ...amount, description: 'The last number in the text.' },
    json_schema: {
      anyOf: [text, { type: 'object', additionalProperties: {} }],
      expected: 'a JSON Schema, or the path of one',
      description: 'The text is JSON that follows this schema.',
    },
    judge: { ...text, description: 'A rubric for a model to score by, or the path of one.' },
    command: { ...shellCommand, description: 'Runs on the work. Exit 0 gives 1.' },
    module: { ...text, description: 'A file that exports the result of defineScorer().' },
    file: { ...text, description: 'A file in the workspace, to score in place of the final text.' },
    extract: { ...text, description: 'A regular expression. Its last match, or the first group of that, is scored.' },
    ignore_case: { ...flag, description: 'Whether case makes no difference. Default: false.' },
    tolerance: { ...amount, description: 'How far off a number may be: an amount, or a share such as 1%.' },
    model: { ...model, description: 'The judge. Default: `verifier.model`.' },
    base_url: baseUrl,
    options: chatOptions,
    trajectory: { ...flag, description: "Whether the judge also sees the agent's tool calls and their results." },
    files: { ...text, description: 'A folder that is laid over the work before `command` runs.' },
    timeout: { ...seconds, description: 'Seconds. Default: 600 for `command`, and 60 for `module`.' },
  },
} as const

export const scorers = {
  type: 'object',
  minProperties: 1,
  expected: 'a mapping with at least one scorer, by name',
  propertyNames: {
    type: 'string',
    pattern: '^[\\p{L}\\p{N}][\\p{L}\\p{M}\\p{N}_.-]{0,62}$',
    expected: 'a name of letters, digits and "_.-"',
  },
  additionalProperties: {
    anyOf: [text, scorer],
    expected: 'a mapping such as { equals: TEXT }, or the path of a file',
  },
  description: "By name. Default: the package's verifier, or the world's evaluation.",
} as const

export const user = {
  type: 'object',
  additionalProperties: false,
  required: ['model', 'persona'],
  expected: 'a mapping with "model" and "persona"',
  description: 'A model that talks with the agent. The instruction is its first message.',
  properties: {
    model: { ...model, description: 'The model that plays the user.' },
    base_url: baseUrl,
    persona: { ...text, description: 'Who the user is, what they know, and what they want.' },
    max_turns: { ...count, description: 'The most messages that it sends, the first included. Default: 10.' },
    options: chatOptions,
  },
} as const

/** These go with `dataset`, on one `tasks` entry. */
export const rowKeys = {
  dataset: {
    anyOf: [text, { type: 'array', minItems: 1, items: { ...mapping, additionalProperties: {} } }],
    expected: 'the path of a data set, or a list of rows',
    description: 'A .jsonl, .json, .csv, .tsv or .yaml file, a module that gives rows, or the rows themselves.',
  },
  name: { ...text, description: 'What its tasks\' ids start with. Default: the file\'s stem, or "rows".' },
  id: { ...text, description: "Each row's id. Default: a digest of the row." },
  instruction: { ...text, description: 'What the agent is told.' },
  tags: { ...texts, description: 'The fields by which results are broken down.' },
  good_answer: { ...text, description: 'An answer that should pass, for `aec check` and `oracle`.' },
  bad_answer: { ...text, description: 'An answer that should fail, for `aec check`.' },
} as const

export type ScorerConfig = FromSchema<typeof scorer>
