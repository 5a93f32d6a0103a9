import { hash } from 'node:crypto'
import type { Declaration } from '../config/declaration.ts'
import type { Cell, Limits, Suite, Treatment } from '../contracts/plan.ts'
import { suiteSchema, type TreatmentConfig } from '../contracts/suite-schema.ts'
import { violations } from '../contracts/validate.ts'
import { digestOf } from '../evidence/digest.ts'
import { chooseIsolation } from '../isolation/index.ts'
import { type Arm, planArms } from './agents.ts'
import { digestContents } from './contents.ts'
import { baselineFileOf } from './gate-source.ts'
import { planGrants } from './grants.ts'
import { resolveLimits } from './limits.ts'
import { type Planning, SuitePlanning } from './planning.ts'
import { planTasks } from './tasks.ts'
import { dependsOnTask, planTreatment } from './treatments.ts'

const DEFAULT_RETRIES = 2
const MAX_TRIALS = 2_000_000

/** Checks all that a suite names, and resolves it. Null if it is too faulty for that. */
export async function planSuite(declaration: Declaration, shared: Planning): Promise<Omit<Suite, 'gate'> | null> {
  const planning = new SuitePlanning(shared, declaration)
  const { name, file, config, folderOf } = declaration
  if (file) planning.hidden.add(file)
  const baseline = baselineFileOf(declaration)
  if (baseline) for (const paths of [planning.hidden, planning.dependencies]) paths.add(baseline)
  checkNames(planning)
  const choosing = planning.check(['isolation'], () => chooseIsolation([config.isolation ?? 'sandbox'].flat()))
  const tasks = await planTasks(planning)
  const verifier = planGrants(config.verifier ?? {}, ['verifier'], folderOf('verifier'), planning)
  const verifierGrants = digestOf([config.verifier ?? {}, digestContents(verifier.mounts, planning)])
  const treatments: Record<string, TreatmentConfig> = config.treatments ?? { open: {} }
  const arms: Arm[] = []
  for (const [agent, declared] of Object.entries(config.agents ?? {})) {
    arms.push(...(await planArms(agent, declared, Object.entries(treatments), planning)))
  }
  const repetitions = config.repetitions ?? 1
  const count = tasks.length * arms.length * repetitions
  if (count > MAX_TRIALS) planning.fault(['repetitions'], `the suite has ${count} trials; the limit is ${MAX_TRIALS}`)
  const isolation = await choosing

  const cells: Cell[] = []
  const general = new Map<Arm, Treatment>()
  const limitsOf = new Map<string, [Limits, string]>()
  for (const { task, check, place } of count > MAX_TRIALS ? [] : tasks) {
    const key = JSON.stringify(task.limits)
    if (!limitsOf.has(key)) {
      const resolved = resolveLimits(task.limits, config.limits)
      limitsOf.set(key, [resolved, digestOf(resolved.cost_usd && config.prices ? [resolved, config.prices] : resolved)])
    }
    const [limits, limitsDigest] = limitsOf.get(key) as [Limits, string]
    const verifierDigest = hash('sha256', task.verifierDigest + verifierGrants)
    for (const arm of arms) {
      const declared = treatments[arm.treatment] ?? {}
      const treatment = general.get(arm) ?? (await planTreatment(declared, arm, task, planning))
      if (!dependsOnTask(declared)) general.set(arm, treatment)
      const { agent, harness } = arm
      const solution = agent.harness === 'oracle' ? task.solutionDigest : ''
      const digest = hash(
        'sha256',
        [task.digest, agent.digest, treatment.digest, limitsDigest, isolation?.mode, solution].join(),
      )
      cells.push({ task, agent, harness, treatment, limits, check, digest, verifierDigest, place })
    }
  }
  if (!isolation) return null
  return {
    name,
    file,
    place: declaration.locate(config.name ? ['name'] : ['tasks'], true),
    folder: folderOf('tasks'),
    config,
    cells,
    repetitions,
    retries: config.retries ?? DEFAULT_RETRIES,
    isolation,
    verifier,
    hidden: [...planning.hidden],
    secretValues: [...planning.secretValues],
    dependencies: [...planning.dependencies],
  }
}

function checkNames(planning: SuitePlanning): void {
  const { name, config, file } = planning.declaration
  if (violations(suiteSchema.properties.name, name).length > 0) {
    planning.fault([], `"${name}" cannot be a suite's name. Add a "name" of letters, digits, spaces and "_.+@-".`)
  }
  const faulty = planning.shared.faults.some((fault) => (fault.file ?? null) === file)
  if (!config.agents && !faulty) planning.fault([], 'the suite needs the key "agents"')
  for (const key of ['agents', 'treatments'] as const) {
    const names = Object.keys(config[key] ?? {})
    const lower = names.map((name) => name.toLowerCase())
    for (const [index, name] of names.entries()) {
      if (lower.indexOf(name.toLowerCase()) < index)
        planning.fault([key, name], `"${name}" differs from another name only in case`, true)
      // JavaScript puts such keys first, whatever was written, and the first treatment is the control.
      if (key === 'treatments' && /^(0|[1-9]\d*)$/.test(name))
        planning.fault([key, name], `a treatment's name cannot be a whole number; try "t${name}"`, true)
    }
  }
}
