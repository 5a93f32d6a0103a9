import { chmodSync, writeFileSync } from 'node:fs'
import { configSchema, suiteSchema } from '../contracts/suite-schema.ts'
import { ownPath } from '../input/own-package.ts'

// Run by the build: the schemas that check suites and configs, for editors.
for (const [name, schema] of Object.entries({ suite: suiteSchema, config: configSchema })) {
  const whole = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...schema,
    patternProperties: { '^(x-|\\$schema$)': {} },
  }
  const text = JSON.stringify(whole, (key, value: unknown) => (key === 'expected' ? undefined : value), 2)
  writeFileSync(ownPath('dist', `${name}.schema.json`), `${text}\n`)
}
// npm does this on install, but not in a checkout.
chmodSync(ownPath('dist/src/cli/main.js'), 0o755)
