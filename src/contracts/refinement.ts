export const REFINEMENT_MODES = ['capture', 'discover', 'candidate'] as const

/** What an agent can write down for itself. */
export const KINDS = ['prompt', 'memory', 'skill', 'subagent'] as const
export type Kind = (typeof KINDS)[number]

/** Where Prime and the built-in agent keep that, below their own folder. */
export const STATE_FILE = 'harness/harness_state.json'
