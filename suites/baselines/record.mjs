// Records the bundled baselines same-user, so that they pass with or without a sandbox. Run: npm run baselines
import { execFileSync } from 'node:child_process'
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { runExperiment } from 'vitest-aec'
import { parse } from 'yaml'
import { serveModel } from '../agents/scripted-model.mjs'

const repository = fileURLToPath(new URL('../..', import.meta.url))
const model = await serveModel()
process.env.OPENAI_API_KEY = 'made-up-key'
await record(join(repository, 'suites'))
model.close()

// The one that `aec init` writes.
const project = mkdtempSync(join(tmpdir(), 'example-'))
execFileSync(process.execPath, [join(repository, 'dist/src/cli/main.js'), 'init'], { cwd: project })
await record(join(project, 'suites'))
const baseline = 'suites/baselines/example.json'
copyFileSync(join(project, baseline), join(repository, 'assets/templates/project', baseline))
rmSync(project, { recursive: true })

async function record(cwd) {
  const suites = readdirSync(cwd)
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => ({
      name: basename(file, '.yaml'),
      ...parse(readFileSync(join(cwd, file), 'utf8')),
      isolation: 'development_same_user',
    }))
  const { summary, failures } = await runExperiment(suites, { cwd, updateBaseline: true })
  for (const { message } of failures.length > 0 ? failures : summary.suites.map(({ gate }) => gate))
    console.log(message)
  if (failures.length > 0) process.exitCode = 1
}
