import type { Harness } from '../contracts/harness.ts'
import type { ProjectConfig, SuiteConfig } from '../contracts/suite-schema.ts'

export function defineConfig(config: ProjectConfig): ProjectConfig {
  return config
}

export function defineSuite<Suite extends SuiteConfig>(suite: Suite & SuiteConfig): Suite {
  return suite
}

export function defineHarness(harness: Harness): Harness {
  return harness
}
