// Records the bundled suites' baselines same-user, so that they pass with or without a sandbox. Run: npm run baselines
import { readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { runExperiment } from 'vitest-aec'
import { parse } from 'yaml'

const cwd = fileURLToPath(new URL('..', import.meta.url))
const suites = readdirSync(cwd)
  .filter((file) => file.endsWith('.yaml'))
  .map((file) => ({
    name: basename(file, '.yaml'),
    ...parse(readFileSync(join(cwd, file), 'utf8')),
    isolation: 'development_same_user',
  }))
const { summary, failures } = await runExperiment(suites, { cwd, updateBaseline: true })
for (const { message } of failures.length > 0 ? failures : summary.suites.map(({ gate }) => gate)) console.log(message)
process.exitCode = failures.length > 0 ? 1 : 0
