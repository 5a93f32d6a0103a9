import { defineConfig } from 'vitest-aec'

// Those in suites/examples need a key, so they run only when `aec run` names them.
export default defineConfig({ include: ['suites/*.yaml'] })
