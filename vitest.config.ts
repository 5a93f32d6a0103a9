import { defineConfig } from 'vitest/config'
import { aec } from 'vitest-aec/plugin'

export default defineConfig({
  plugins: [aec()],
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          testTimeout: 120_000,
          expect: { poll: { timeout: 30_000 } },
          hookTimeout: 120_000,
          maxWorkers: 3,
        },
      },
      { test: { name: 'opt-in', include: ['test/opt-in/*.optin.ts'], testTimeout: 600_000, hookTimeout: 120_000 } },
    ],
  },
})
