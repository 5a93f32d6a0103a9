import type { Harness } from '../contracts/harness.ts'
import type { JsonObject } from '../contracts/json.ts'
import type { OwnScorer } from '../contracts/scorer.ts'
import type { ProjectConfig, SuiteConfig } from '../contracts/suite-schema.ts'
import type { AcpDescription } from '../harnesses/acp/description.ts'

export function defineConfig(config: ProjectConfig): ProjectConfig {
  return config
}

/** One with a name also fits among a config's `suites`. */
export function defineSuite(suite: SuiteConfig & { name: string }): SuiteConfig & { name: string }
export function defineSuite(suite: SuiteConfig): SuiteConfig
export function defineSuite(suite: SuiteConfig): SuiteConfig {
  return suite
}

/** A whole harness, or the description of an ACP agent. */
export function defineHarness(harness: Harness): Harness
export function defineHarness(description: AcpDescription): AcpDescription
export function defineHarness(harness: Harness | AcpDescription): Harness | AcpDescription {
  return harness
}

/** A scorer of one's own. `Row` is the type of the data set's rows. */
export function defineScorer<Row = JsonObject>(scorer: OwnScorer<Row>): OwnScorer<Row> {
  return scorer
}
