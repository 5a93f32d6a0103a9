import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], testTimeout: 60_000 } },
      { test: { name: 'opt-in', include: ['test/opt-in/*.optin.ts'], testTimeout: 300_000 } },
    ],
  },
})
