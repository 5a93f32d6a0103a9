import type { Harness } from '../contracts/harness.ts'
import type { ProjectConfig, SuiteConfig } from '../contracts/suite-schema.ts'
import type { AcpDescription } from '../harnesses/acp/description.ts'

export function defineConfig(config: ProjectConfig): ProjectConfig {
  return config
}

export function defineSuite<Suite extends SuiteConfig>(suite: Suite & SuiteConfig): Suite {
  return suite
}

/** A whole harness, or the description of an ACP agent. */
export function defineHarness(harness: Harness): Harness
export function defineHarness(description: AcpDescription): AcpDescription
export function defineHarness(harness: Harness | AcpDescription): Harness | AcpDescription {
  return harness
}
