import { resolve } from 'node:path'
import type { Project } from '../../config/project.ts'
import type { RunManifest, SuiteManifest, TaskManifest } from '../../contracts/manifest.ts'
import type { Cell, Suite } from '../../contracts/plan.ts'
import type { SuiteConfig } from '../../contracts/suite-schema.ts'
import { look } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { planSuites } from '../../plan/index.ts'
import { redactorOf } from '../../trial/attempt.ts'

/** One suite of a stored run, with the same suite as it is declared today. */
export interface Regrading {
  stored: SuiteManifest
  today: Suite
  /** For the new run. It has the stored trials, and today's scorers. */
  manifest: SuiteManifest
  /** Today's cells of each stored task, by its id. A task that has changed or gone has none. */
  cells: Map<string, Cell[]>
}

/** `file` stands in for the files that the run names. */
export async function planRegradings(
  project: Project,
  run: RunManifest,
  out: string,
  file?: string,
): Promise<Regrading[]> {
  const requests = run.suites.map((stored) => {
    const own = file ?? (stored.file && resolve(project.root, stored.file))
    if (!own || !look(own)?.isFile()) {
      const cause = own ? `the suite file ${own} is gone` : `the suite "${stored.name}" came from no file`
      throw new ConfigError(`${cause}. Give one with the same tasks as --suite.`)
    }
    const name = file && run.suites.length === 1 ? undefined : stored.name
    return { file: own, name, agentsNeedNoKey: true, amend: (config: SuiteConfig) => forScoring(config, stored) }
  })
  const planned = await planSuites(project, requests, { out })
  if (planned.length !== requests.length) throw new ConfigError({ file, message: 'must declare one suite' })
  return run.suites.map((stored, index) => regradingOf(stored, planned[index] as Suite))
}

/** The agents stay, since the links that they left may lead into their own files. */
function forScoring({ gate: _, agents = {}, ...config }: SuiteConfig, { isolation }: SuiteManifest): SuiteConfig {
  const keyless = Object.entries(agents).map(([name, agent]) => [name, { ...agent, secrets: [] }])
  return {
    ...config,
    agents: Object.fromEntries(keyless),
    isolation: isolation === 'no_process' ? 'sandbox' : isolation,
  }
}

function regradingOf(stored: SuiteManifest, today: Suite): Regrading {
  const byDigest = new Map<string, Cell[]>()
  for (const cell of today.cells)
    if (!byDigest.get(cell.task.digest)?.push(cell)) byDigest.set(cell.task.digest, [cell])
  const storedIds = new Set(stored.tasks.map(({ id }) => id))
  const cellsOf = ({ id, digest }: TaskManifest): Cell[] => {
    const alike = byDigest.get(digest) ?? []
    const named = alike.filter(({ task }) => task.id === id)
    // Mending a row's answer changes an id that is a digest of the row, but not what its agent was asked.
    const renamed = alike.filter(({ task }) => !storedIds.has(task.id))
    return named.length > 0 ? named : new Set(renamed.map(({ task }) => task)).size === 1 ? renamed : []
  }
  const cells = new Map(stored.tasks.map((task) => [task.id, cellsOf(task)]))
  const tasks = stored.tasks.map((task) => {
    const [cell] = cells.get(task.id) ?? []
    return cell
      ? { ...task, verifier_digest: cell.verifierDigest, tags: cell.task.tags, earlier_digests: undefined }
      : task
  })
  const { agents, treatments, repetitions } = stored.config
  const config = { ...redactorOf(today).data(today.config), agents, treatments, repetitions }
  return { stored, today, cells, manifest: { ...stored, config, tasks, gate: null } }
}
