import { type Provider, THINKING_LEVELS, type Thinking } from '../contracts/providers.ts'

type ProviderOptions = Record<string, Record<string, string | boolean | Record<string, string | number>>>

const LEVELS: Partial<Record<Provider, Thinking[]>> = {
  anthropic: ['off', 'low', 'medium', 'high', 'xhigh', 'max'],
  google: ['off', 'minimal', 'low', 'medium', 'high'],
  openrouter: ['off', 'minimal', 'low', 'medium', 'high', 'xhigh'],
}

/** The levels for which the API behind a `provider/id` has a word. A single model may still refuse one. */
export function thinkingLevelsOf({ model }: { model: string | null }): readonly Thinking[] {
  return LEVELS[model?.split('/', 1)[0] as Provider] ?? THINKING_LEVELS
}

/** A level as the AI SDK's `providerOptions`. */
export function thinkingOptions(provider: Provider, level: Thinking | undefined): ProviderOptions {
  if (!level) return {}
  const effort = level === 'off' ? 'none' : level
  switch (provider) {
    case 'anthropic':
      return {
        anthropic: level === 'off' ? { thinking: { type: 'disabled' } } : { thinking: { type: 'adaptive' }, effort },
      }
    case 'google':
      return { google: { thinkingConfig: level === 'off' ? { thinkingBudget: 0 } : { thinkingLevel: level } } }
    case 'openrouter':
      return { openrouter: { reasoning: { effort } } }
    case 'openai':
      // Otherwise the SDK drops the level for a model that it does not know to reason.
      return { openai: { reasoningEffort: effort, forceReasoning: true } }
    default:
      return { openaiCompatible: { reasoningEffort: effort } }
  }
}
