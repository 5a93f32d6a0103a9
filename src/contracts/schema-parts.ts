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
export const share = { type: 'number', minimum: 0, maximum: 1, expected: 'a number from 0 to 1' } as const
const variable = { type: 'string', pattern: '^[A-Za-z_][A-Za-z0-9_]*$', expected: 'the name of a variable' } as const
export const word = {
  type: ['string', 'number', 'boolean'],
  pattern: '^[^\\u0000]*$',
  expected: 'text with no NUL',
} as const
export const env = {
  type: 'object',
  propertyNames: variable,
  additionalProperties: word,
  description: 'Variables to set, as they are typed. They are recorded, so keep keys in `secrets`.',
} as const
export const host = {
  type: 'string',
  pattern: '^((\\*\\.)?[A-Za-z0-9_-]+(\\.[A-Za-z0-9_-]+)*|\\[[0-9a-fA-F:]+\\])(:[0-9]{1,5})?$',
  expected: 'a host, "*.host" or "host:port", with no scheme or path',
} as const

export const grants = {
  mounts: { ...texts, description: 'Host paths that may be read.' },
  secrets: {
    ...texts,
    items: variable,
    description: 'Variables taken from the host by name. Their values, of 4 characters or more, are redacted.',
  },
  network: { ...texts, items: host, description: 'Hosts that may be reached: `host`, `*.host` or `host:port`.' },
} as const
