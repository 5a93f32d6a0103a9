import type { SuiteFile } from '../config/choose-suites.ts'
import { type Declaration, declareFile, declareValue } from '../config/declaration.ts'
import type { Project } from '../config/project.ts'
import type { Fault } from '../contracts/faults.ts'
import type { Suite, Trial } from '../contracts/plan.ts'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import { trialId } from '../evidence/trial-id.ts'
import { baselineFileOf } from '../gate/declared.ts'
import { planGates } from '../gate/plan.ts'
import { mayReplay } from '../gate/replay-plan.ts'
import { ConfigError } from '../input/errors.ts'
import { refuseAmongSources } from './out-folder.ts'
import { Planning } from './planning.ts'
import { planSuite } from './suite.ts'

/** A file, or a suite given as a value, whose paths resolve against `folder`. */
export type SuiteRequest = AmendedFile | { value: unknown; folder: string; file?: string }

interface AmendedFile extends SuiteFile {
  /** For a command that runs a suite's tasks in its own way. */
  amend?(config: SuiteConfig): SuiteConfig
  /** True if the agents call no provider of their own, and so need no keys. */
  agentsNeedNoKey?: boolean
}

interface PlanOptions {
  updateBaseline?: boolean
  live?: boolean
  queue?: string
  out?: string
  /** True if nothing will be run here, so that no key or secret need be set. */
  keyless?: boolean
}

/** Reads and checks suites, spending nothing. Throws one `ConfigError` with all of their faults. */
export async function planSuites(
  project: Project,
  requests: SuiteRequest[],
  { updateBaseline, live, queue, out, keyless }: PlanOptions = {},
): Promise<Suite[]> {
  const faults: Fault[] = [...project.faults]
  const declarations = requests.flatMap((request) => declare(project, request, faults))
  const values = requests.filter((request) => 'value' in request).length
  const fromFiles = requests.length === 0 || values < requests.length
  // Only suites from files can go to workers, which have secrets of their own.
  const planning = new Planning(faults, !keyless && (!queue || values > 0))
  const suites: Suite[] = []
  const byName = new Map<string, Declaration>()
  const gates = await planGates(project, declarations, { updateBaseline, live, fromFiles }, faults)
  for (const [index, declaration] of declarations.entries()) {
    const other = byName.get(declaration.name.toLowerCase())
    const place = declaration.locate(['name'])
    if (other)
      faults.push({
        ...place,
        message: `another suite is named "${other.name}"${other.file ? `, in ${other.file}` : ''}`,
      })
    byName.set(declaration.name.toLowerCase(), declaration)
    const suite = await planSuite(project, declaration, planning, mayReplay(gates[index] ?? null))
    if (suite)
      suites.push({ ...suite, gate: gates[index] ?? null, dependencies: [...suite.dependencies, ...project.files] })
  }
  if (faults.length > 0) throw new ConfigError(inReadingOrder(faults))
  if (out) refuseAmongSources(out, project, suites, declarations.map(baselineFileOf))
  return suites
}

/** Tasks by agents by treatments by repetitions. */
export function trialsOf(suite: Suite): Trial[] {
  return suite.cells.flatMap((cell) =>
    Array.from({ length: suite.repetitions }, (_, index) => ({
      id: trialId(suite.name, cell.task.id, cell.agent.name, cell.treatment.name, index + 1),
      suite,
      cell,
      repetition: index + 1,
    })),
  )
}

function declare(project: Project, request: SuiteRequest, faults: Fault[]): Declaration[] {
  if ('value' in request) return [declareValue(project, request.value, request.folder, faults, request.file)]
  const declared = declareFile(project, request.file, faults)
  const named = declared.filter(({ name }) => (request.name ?? name) === name)
  if (named.length === 0 && declared.length > 0)
    faults.push({ file: request.file, message: `no longer has a suite named "${request.name}"` })
  const { amend, agentsNeedNoKey } = request
  return named.map((one) => ({ ...one, config: amend?.(one.config) ?? one.config, agentsNeedNoKey }))
}

function inReadingOrder(faults: Fault[]): Fault[] {
  return faults.toSorted((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0))
}
