import type { Declaration } from '../config/declaration.ts'
import type { Project } from '../config/project.ts'
import type { Isolation } from '../contracts/isolation.ts'
import type { Suite } from '../contracts/plan.ts'
import { suiteSchema } from '../contracts/suite-schema.ts'
import { chooseIsolation } from '../environments/index.ts'
import { NO_PROCESS } from '../environments/text-only.ts'
import { baselineFileOf } from '../gate/declared.ts'
import { violations } from '../input/validate.ts'
import { type Arm, planArms } from './agents.ts'
import { planCells } from './cells.ts'
import { planGrants } from './grants.ts'
import { type Planning, SuitePlanning } from './planning.ts'
import { privateFilesOf, privateFilesOfProject, projectFoldersOf } from './private-files.ts'
import { isTextOnly } from './task-needs.ts'
import { planTasks } from './tasks.ts'

const DEFAULT_RETRIES = 2
const MAX_TRIALS = 2_000_000

/** Checks all that a suite names, and resolves it. Null if it is too faulty for that. */
export async function planSuite(
  project: Project,
  declaration: Declaration,
  shared: Planning,
  mayReplay = false,
): Promise<Omit<Suite, 'gate'> | null> {
  const planning = new SuitePlanning(shared, declaration, mayReplay)
  planning.projects.push(...projectFoldersOf(project, declaration))
  const { name, file, config, folderOf } = declaration
  const baseline = baselineFileOf(declaration)
  if (baseline) planning.dependencies.add(baseline)
  checkNames(planning)
  const wanted = [config.isolation ?? 'sandbox'].flat()
  const choose = (): Promise<Isolation | undefined> => planning.check(['isolation'], () => chooseIsolation(wanted))
  // A sandbox's self-test starts at once, unless the suite may turn out to start no program.
  const mayNeedNone =
    wanted[0] === 'sandbox' && config.tasks.every((entry) => typeof entry === 'object' && entry.dataset)
  const choosing = mayNeedNone ? null : choose()
  const verifier = planGrants(config.verifier ?? {}, ['verifier'], folderOf('verifier'), planning)
  const tasks = await planTasks(verifier, planning)
  const arms: Arm[] = []
  for (const [agent, declared] of Object.entries(config.agents ?? {})) {
    arms.push(...(await planArms(agent, declared, planning)))
  }
  // Only a workspace, a mount or an agent's own folder can show the rest of the project, and reading its other suites takes time.
  const showsMore =
    planning.copiesFiles ||
    verifier.mounts.length > 0 ||
    arms.some(({ agent }) => agent.mounts.length + agent.installation.files.length > 0)
  const others = showsMore ? shared.once('private files', () => privateFilesOfProject(project)) : []
  for (const path of [...privateFilesOf(declaration), ...others]) planning.hidden.add(path)
  const repetitions = config.repetitions ?? 1
  const count = tasks.length * arms.length * repetitions
  if (count > MAX_TRIALS) planning.fault(['repetitions'], `the suite has ${count} trials; the limit is ${MAX_TRIALS}`)
  const needsNone = tasks.every((task) => arms.every(({ harness }) => isTextOnly(task, harness)))
  const isolation = await (choosing ?? (needsNone ? NO_PROCESS : choose()))
  const cells = await planCells(count > MAX_TRIALS ? [] : tasks, arms, verifier, isolation?.mode, planning)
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
    missingKey: planning.missingKey,
    notices: [...planning.notices],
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
