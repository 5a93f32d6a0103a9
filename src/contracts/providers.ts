/** The providers that the gateway and the built-in agent can call, with the variables in which their users keep settings. */
export const PROVIDER_VARIABLES = {
  anthropic: { keys: ['ANTHROPIC_API_KEY'], url: 'ANTHROPIC_BASE_URL' },
  google: { keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'], url: 'GOOGLE_GEMINI_BASE_URL' },
  // An agent on OpenRouter also gets OpenAI's variables, so OpenRouter comes first for whoever goes by those that are set.
  openrouter: { keys: ['OPENROUTER_API_KEY'], url: 'OPENROUTER_BASE_URL' },
  openai: { keys: ['OPENAI_API_KEY'], url: 'OPENAI_BASE_URL' },
  'openai-compatible': { keys: ['OPENAI_COMPATIBLE_API_KEY', 'OPENAI_API_KEY'], url: 'OPENAI_BASE_URL' },
} as const

export type Provider = keyof typeof PROVIDER_VARIABLES

export const PROVIDERS = Object.keys(PROVIDER_VARIABLES) as Provider[]

export const THINKING_LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const

export type Thinking = (typeof THINKING_LEVELS)[number]
