import { defineConfig } from 'vitest/config'
import { aec } from 'vitest-aec/plugin'

const patience = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 30_000 } }, maxWorkers: 3 }
/** They build images, drive a browser or real agents, install the package, or make, crowd and kill many whole runs. */
const heavy = [
  'test/{images,page}/*.test.ts',
  'test/run/{faults,host,prime-lab,queue,resume}.test.ts',
  'test/gate/{end-to-end,ref}.test.ts',
  'test/harnesses/real-*.test.ts',
  'test/package/{guide,install}.test.ts',
  'test/plan/git-tasks.test.ts',
  'test/replay/{agents,gate,rates}.test.ts',
  'test/tasks/fidelity.test.ts',
  'test/workspaces/repositories.test.ts',
]

export default defineConfig({
  plugins: [aec()],
  test: {
    // Vitest lists every test that is slower than this, and few of ours take under its usual 300 ms.
    slowTestThreshold: 30_000,
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: heavy, ...patience } },
      { test: { name: 'heavy', include: heavy, ...patience } },
      { test: { name: 'opt-in', include: ['test/opt-in/*.optin.ts'], ...patience, testTimeout: 600_000 } },
    ],
  },
})
