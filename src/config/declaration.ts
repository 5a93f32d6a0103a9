import { dirname } from 'node:path'
import type { TreatmentConfig } from '../contracts/agent-schema.ts'
import type { Fault } from '../contracts/faults.ts'
import { type SuiteConfig, suiteSchema } from '../contracts/suite-schema.ts'
import { expandMatrices } from './matrix.ts'
import type { Project } from './project.ts'
import { gatherFaults, type Locate, soundPart } from './source.ts'
import { stemOf } from './suite-files.ts'
import { readYamlSource } from './yaml-source.ts'

/** A suite as it was written, over the project's defaults. Nothing that it names has been looked at yet. */
export interface Declaration {
  name: string
  file: string | null
  /** Without the parts at fault, which leave holes in `tasks`. */
  config: SuiteConfig
  locate: Locate
  agentsNeedNoKey?: boolean
  /** The folder that paths under a key resolve against: that of the file which holds the key. */
  folderOf(key: keyof SuiteConfig): string
}

/** The suites of a suite file, or of the project's config. A file that cannot be read declares none. */
export function declareFile(project: Project, file: string, faults: Fault[]): Declaration[] {
  if (file === project.file) {
    return (project.config.suites ?? []).flatMap((suite, index) => {
      const locate: Locate = (path, atKey) => project.locate(['suites', index, ...path], atKey)
      return suite
        ? [overDefaults(project, suite, { name: suite.name, file, folder: project.root, locate }, faults)]
        : []
    })
  }
  const source = gatherFaults(faults, () => readYamlSource(file, faults))
  if (!source) return []
  const own = soundPart<SuiteConfig>(source, suiteSchema, faults)
  return [
    overDefaults(
      project,
      own,
      { name: own.name ?? stemOf(file), file, folder: dirname(file), locate: source.locate },
      faults,
    ),
  ]
}

/** A suite that a program or a command hands over. Its paths resolve against `folder`. */
export function declareValue(
  project: Project,
  value: unknown,
  folder: string,
  faults: Fault[],
  file?: string,
): Declaration {
  const locate: Locate = () => ({ file })
  const own = soundPart<SuiteConfig>({ value, locate }, suiteSchema, faults)
  return overDefaults(project, own, { name: own.name ?? 'local', file: file ?? null, folder, locate }, faults)
}

export function treatmentsOf({ config }: Declaration): Record<string, TreatmentConfig> {
  return config.treatments ?? { open: {} }
}

/** A suite's key replaces the default's, except that limits are merged one by one. */
function overDefaults(
  project: Project,
  own: Partial<SuiteConfig>,
  { name, file, folder, locate }: { name: string; file: string | null; folder: string; locate: Locate },
  faults: Fault[],
): Declaration {
  const defaults = project.config.defaults ?? {}
  const stated = Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined))
  const config: SuiteConfig = { tasks: [], ...defaults, ...stated }
  if (defaults.limits) config.limits = { ...defaults.limits, ...own.limits }
  const prices = { ...project.config.prices, ...defaults.prices, ...own.prices }
  if (Object.keys(prices).length > 0) config.prices = prices
  const inherited = (key: unknown): boolean => String(key) in defaults && !(String(key) in stated)
  const declaration: Declaration = {
    name,
    file,
    config,
    locate: (path, atKey) => (inherited(path[0]) ? project.locate(['defaults', ...path], atKey) : locate(path, atKey)),
    folderOf: (key) => (inherited(key) ? project.root : folder),
  }
  return expandMatrices(declaration, faults)
}
