import { chmodSync, writeFileSync } from 'node:fs'
import { recordSchema } from '../contracts/record.ts'
import { configSchema, suiteSchema } from '../contracts/suite-schema.ts'
import { ownPath } from '../input/own-package.ts'

const DRAFT = 'http://json-schema.org/draft-07/schema#'

// Run by the build: the schemas of suites and configs, for editors, and that of a record.
for (const [name, schema] of Object.entries({ suite: suiteSchema, config: configSchema })) {
  const whole = {
    $schema: DRAFT,
    ...schema,
    patternProperties: { '^(x-|\\$schema$)': {} },
  }
  const text = JSON.stringify(whole, (key, value: unknown) => (key === 'expected' ? undefined : value), 2)
  writeFileSync(ownPath('dist', `${name}.schema.json`), `${text}\n`)
}
writeFileSync(
  ownPath('dist', 'record.schema.json'),
  `${JSON.stringify({ $schema: DRAFT, ...recordSchema }, null, 2)}\n`,
)
// npm does this on install, but not in a checkout.
chmodSync(ownPath('dist/src/cli/main.js'), 0o755)
