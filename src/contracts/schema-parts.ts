// The plain values of the schemas that users write to. `expected` words each in an error.
export const text = { type: 'string', minLength: 1, expected: 'text' } as const
export const texts = { type: 'array', items: text, expected: 'a list' } as const
export const flag = { type: 'boolean', expected: 'true or false' } as const
export const count = { type: 'integer', minimum: 1, expected: 'a whole number, 1 or more' } as const
export const countOrNone = { type: 'integer', minimum: 0, expected: 'a whole number, 0 or more' } as const
export const mapping = { type: 'object', expected: 'a mapping' } as const
export const seconds = {
  type: 'number',
  exclusiveMinimum: 0,
  maximum: 604_800,
  expected: 'a number of seconds above 0, up to a week',
} as const
export const size = {
  type: 'string',
  pattern: '^(?=.*[1-9]) *[0-9]+(\\.[0-9]+)? ?[KMGTkmgt]i?[Bb]? *$',
  expected: 'a size such as 512M or 4G',
} as const
export const model = {
  type: 'string',
  pattern: '^[^/\\s]+/\\S+$',
  expected: '"provider/id", such as "openai/gpt-5.5"',
} as const
export const baseUrl = {
  type: 'string',
  pattern: '^https?://\\S+$',
  expected: 'an http or https URL',
  description: "The model's server. Required for openai-compatible.",
} as const
export const shellCommand = {
  type: 'string',
  pattern: '^(?=\\s*\\S)[^\\u0000]+$',
  expected: 'a shell command, as text',
} as const
