// Every use of what Vitest keeps private: members that it does not declare, and methods that we replace.
// Each Vitest command loads this file, so it imports only types.
import type { RunnerTask } from 'vitest'
import type { PoolRunnerInitializer, TestProject, TestSpecification, Vitest } from 'vitest/node'

type FilterFiles = (all: TestSpecification[]) => Promise<TestSpecification[]>

/** The block that Vitest redraws at the foot of a terminal. */
export interface LiveSummary {
  /** Adds a line to it, until the function that is returned is called. */
  addLine(line: () => string): () => void
}

/** Narrows what a project's globs find, at the start and in watch mode. */
export function keepTestFiles(project: TestProject, isWanted: (file: string) => boolean): void {
  const { vitest } = project
  const glob = method<TestProject['globTestFiles']>(vitest, { project }, 'project.globTestFiles')
  const matches = method<TestProject['matchesTestGlob']>(vitest, { project }, 'project.matchesTestGlob')
  const uncache = method<(file: string) => void>(vitest, { project }, 'project._removeCachedTestFile')
  project.globTestFiles = async (filters) => {
    const found = await glob(filters)
    // Vitest has cached the whole list, and its watcher reads that cache.
    for (const file of found.testFiles) if (!isWanted(file)) uncache(file)
    return { ...found, testFiles: found.testFiles.filter(isWanted) }
  }
  project.matchesTestGlob = (file, source) => isWanted(file) && matches(file, source)
}

/** Lets `choose` decide which files `--changed` and `related` run. It gets all of them, and those that Vitest chose. */
export function chooseRelatedFiles(
  vitest: Vitest,
  choose: (all: TestSpecification[], chosen: TestSpecification[]) => Promise<TestSpecification[]>,
): void {
  const filter = method<FilterFiles>(vitest, { vitest }, 'vitest.specifications.filterTestsBySource')
  const { specifications } = vitest as unknown as { specifications: { filterTestsBySource: FilterFiles } }
  specifications.filterTestsBySource = async (all) => {
    const chosen = await choose(all, await filter(all))
    // Vitest 5 has counted the affected files by itself, for its summary.
    const counted = (vitest as { _sourceFilterResult?: { affected: number } })._sourceFilterResult
    if (counted) counted.affected = chosen.length
    return chosen
  }
}

/** Sets the pool of a project whose config is already resolved. */
export function usePool(project: TestProject, pool: PoolRunnerInitializer): void {
  Object.assign(project.config, { pool: pool.name, poolRunner: pool })
}

/** Trials fail side by side, and on a second request to stop, Vitest kills its workers before they have reported. */
export function bailOnce(vitest: Vitest): void {
  const cancel = method<Vitest['cancelCurrentRun']>(vitest, { vitest }, 'vitest.cancelCurrentRun')
  const isCancelling = (): boolean => member(vitest, { vitest }, 'vitest.isCancelling', 'boolean')
  // A missing member must fail now, and not once trials have been paid for.
  isCancelling()
  vitest.cancelCurrentRun = async (reason) => {
    if (reason !== 'test-failure' || !isCancelling()) await cancel(reason)
  }
}

/** Vitest 5 lists tests by parsing their source, which finds no trial. */
export function collectByRunning(vitest: Vitest): void {
  const collect = method<Vitest['collect']>(vitest, { vitest }, 'vitest.collect')
  vitest.collect = (filters, options) => collect(filters, { ...options, staticParse: false })
}

/** Removes the listener with which Vitest exits a millisecond after a signal. */
export function removeSignalExit(vitest: Vitest, signal: NodeJS.Signals): void {
  // This method adds one function as a listener both for signals and for `exit`, which is how we recognise it.
  method(vitest, { vitest }, 'vitest.logger.addCleanupListeners')
  const exitListeners = new Set<unknown>(process.listeners('exit'))
  for (const listener of process.listeners(signal)) if (exitListeners.has(listener)) process.off(signal, listener)
}

/** Null if no reporter draws one, as when the output is no terminal. */
export function findLiveSummary(vitest: Vitest): LiveSummary | null {
  type Summary = { createSummary(): string[] }
  const reporters = member<{ summary?: Summary }[]>(vitest, { vitest }, 'vitest.reporters', 'object')
  const summary = reporters.find((reporter) => reporter.summary?.createSummary)?.summary
  if (!summary) return null
  return {
    addLine(line) {
      const original = summary.createSummary
      summary.createSummary = () => [...original.call(summary), ` ${line()}`, '']
      return () => {
        summary.createSummary = original
      }
    },
  }
}

/** Makes a test or a suite run whatever the filters say. Vitest applies them by setting `mode`. */
export function exemptFromFilters(task: RunnerTask): void {
  member(null, { task }, 'task.mode', 'string')
  Object.defineProperty(task, 'mode', { get: () => 'run', set: () => {}, enumerable: true })
}

/** The method at a dotted path, bound to its object. */
function method<Method>(vitest: Vitest, roots: object, path: string): Method {
  const owner = valueAt(roots, path.split('.').slice(0, -1))
  return member<() => unknown>(vitest, roots, path, 'function').bind(owner) as Method
}

/** The value at a dotted path. Throws unless it has the type. A worker has no `vitest` to ask for its version. */
function member<Value>(vitest: Vitest | null, roots: object, path: string, type: string): Value {
  const value = valueAt(roots, path.split('.'))
  if (typeof value === type) return value as Value
  throw new Error(
    `vitest-aec cannot work with ${vitest ? `Vitest ${vitest.version}` : 'this Vitest'}, which has no ${type} "${path}". Upgrade vitest-aec, or install an earlier Vitest. "aec run" runs suites without Vitest.`,
  )
}

function valueAt(roots: object, keys: string[]): unknown {
  return keys.reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], roots)
}
