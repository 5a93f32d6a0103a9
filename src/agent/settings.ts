import type { AgentOptions, Autonomy } from '../contracts/built-in-agent.ts'

const DEFAULTS = {
  max_depth: 2,
  max_children: 8,
  cell_timeout: 30,
  preview_chars: 8000,
  compact_at: 100_000,
  model_retries: 4,
  max_continuations: 10,
}

export type Settings = Omit<AgentOptions, 'features' | 'autonomous'> &
  typeof DEFAULTS & { features: Required<NonNullable<AgentOptions['features']>>; autonomous: Autonomy | null }

export function settingsOf({ features, autonomous, ...rest }: AgentOptions): Settings {
  return {
    ...DEFAULTS,
    ...rest,
    features: { repl: true, subagents: true, memory: true, ...features },
    autonomous: autonomous === true ? {} : autonomous || null,
  }
}
