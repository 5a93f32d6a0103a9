import { createRequire } from 'node:module'
import { join } from 'node:path'
import { declareFile } from '../config/declaration.ts'
import { loadProject, type Project } from '../config/project.ts'
import { findSuiteFiles } from '../config/suite-files.ts'
import type { Fault } from '../contracts/faults.ts'
import { cacheFolder } from '../environments/image/build/cache.ts'
import { findEngine } from '../environments/image/build/engines.ts'
import { imageObstacles, lacks } from '../environments/image/build/obstacles.ts'
import { chooseIsolation } from '../environments/index.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { planArms } from '../plan/agents.ts'
import { planSuites } from '../plan/index.ts'
import { Planning, SuitePlanning } from '../plan/planning.ts'
import { plural } from '../text/format.ts'
import { findVitestConfig, PLUGIN_ADVICE, usesPlugin } from './vitest-config.ts'

/** One finding of `aec doctor`. Unless it is `ok`, its message holds the fix. */
export interface Check {
  status: 'ok' | 'warning' | 'fault'
  subject: string
  message: string
}

export async function examine(cwd: string): Promise<Check[]> {
  const sandbox = await chooseIsolation(['sandbox']).then(
    ({ mode }): Check => ({ status: 'ok', subject: 'sandbox', message: `${mode} passed its self-test` }),
    (error): Check => ({ status: 'fault', subject: 'sandbox', message: messageOf(error) }),
  )
  const machine = [sandbox, ...(await checkImages())]
  try {
    const project = await loadProject(cwd)
    return [checkNode(), checkVitest(project.root), ...machine, ...(await checkSuites(project))]
  } catch (error) {
    return [
      checkNode(),
      checkVitest(cwd),
      ...machine,
      { status: 'fault', subject: 'config', message: messageOf(error) },
    ]
  }
}

/** Only some tasks need images, so what they lack is no fault. */
async function checkImages(): Promise<Check[]> {
  const warning = (message: string): Check => ({ status: 'warning', subject: 'images', message })
  const obstacles = await imageObstacles()
  const ip = process.platform === 'linux' && lacks('ip', 'iproute2')
  const forSidecars = ip ? [warning(`tasks with sidecars cannot run: ${ip}`)] : []
  if (obstacles.length > 0) return [...obstacles.map(warning), ...forSidecars]
  const engine = await findEngine().then(
    ({ name }): Check => ({ status: 'ok', subject: 'images', message: `built by ${name}, kept in ${cacheFolder()}` }),
    (error) => warning(messageOf(error)),
  )
  return [engine, ...forSidecars]
}

function checkNode(): Check {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
  if (major > 20 || (major === 20 && minor >= 19))
    return { status: 'ok', subject: 'Node', message: process.versions.node }
  return { status: 'fault', subject: 'Node', message: `${process.versions.node} is too old. Install 20.19 or later.` }
}

/** `aec run` needs no Vitest, so its absence is no fault. */
function checkVitest(root: string): Check {
  const subject = 'Vitest'
  let version: string
  try {
    version = createRequire(join(root, 'package.json'))('vitest/package.json').version
  } catch {
    return { status: 'warning', subject, message: 'not installed in this project. Run: npm install --save-dev vitest' }
  }
  if (!/^(4\.[1-9]|5\.)/.test(version)) {
    return { status: 'fault', subject, message: `${version} is not supported. Run: npm install --save-dev vitest@4` }
  }
  const config = findVitestConfig(root)
  if (config && usesPlugin(config)) return { status: 'ok', subject, message: `${version}, with the plugin` }
  return {
    status: 'warning',
    subject,
    message: `${version}, with no plugin. In ${config ?? 'vitest.config.ts'}, ${PLUGIN_ADVICE}`,
  }
}

async function checkSuites(project: Project): Promise<Check[]> {
  const files = findSuiteFiles(project)
  const agents: Check[] = []
  const told = new Set<string>()
  for (const declaration of files.flatMap((file) => declareFile(project, file, []))) {
    for (const [name, declared] of Object.entries(declaration.config.agents ?? {})) {
      const faults: Fault[] = []
      const [arm] = await planArms(name, declared, new SuitePlanning(new Planning(faults, true), declaration))
      const subject = `agent ${declaration.name}/${name}`
      for (const fault of faults) told.add(JSON.stringify(fault))
      const facts = [
        declared.harness,
        arm?.agent.installation.version,
        declared.model,
        ...(declared.secrets ?? []).map((secret) => `${secret} is set`),
      ]
      if (faults.length > 0) agents.push({ status: 'fault', subject, message: new ConfigError(faults).message })
      else agents.push({ status: 'ok', subject, message: facts.filter(Boolean).join(', ') })
    }
  }
  const subject = 'suites'
  try {
    const suites = await planSuites(
      project,
      files.map((file) => ({ file })),
    )
    if (suites.length === 0) return [{ status: 'warning', subject, message: 'there are none. Run: npx aec init' }]
    const trials = suites.reduce((sum, { cells, repetitions }) => sum + cells.length * repetitions, 0)
    return [
      ...agents,
      { status: 'ok', subject, message: `${plural(suites.length, 'suite')} with ${plural(trials, 'trial')}` },
    ]
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    const others = error.faults.filter((fault) => !told.has(JSON.stringify(fault)))
    return others.length > 0
      ? [...agents, { status: 'fault', subject, message: new ConfigError(others).message }]
      : agents
  }
}
