import { defineConfig } from 'vitest/config'
import { aec } from 'vitest-aec/plugin'

const patience = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 30_000 } }, maxWorkers: 3 }
/** They build images, drive a browser at length, or pause, crowd and kill whole runs. */
const heavy = [
  'test/{images,page}/*.test.ts',
  'test/run/{faults,host,prime-lab,queue,resume}.test.ts',
  'test/package/guide.test.ts',
  'test/replay/{agents,rates}.test.ts',
  'test/tasks/fidelity.test.ts',
  'test/workspaces/repositories.test.ts',
]

export default defineConfig({
  plugins: [aec()],
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: heavy, ...patience } },
      { test: { name: 'heavy', include: heavy, ...patience } },
      { test: { name: 'opt-in', include: ['test/opt-in/*.optin.ts'], ...patience, testTimeout: 600_000 } },
    ],
  },
})
