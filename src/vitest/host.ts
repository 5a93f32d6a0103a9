import type { Reporter, TestCase, TestProject, TestSpecification, Vitest } from 'vitest/node'
import type { Report } from '../results/judge-run.ts'
import type { TrialMeta } from './protocol.ts'
import { Session } from './session.ts'

/** By root. An edit of its config restarts Vitest, and the new host must not pay for the same trials again. */
const watchedRuns = new Map<string, string[]>()

/** The main process's side of the pool. It lasts as long as Vitest, and has one session for each test run. */
export class Host implements Reporter {
  /** For each file, the files and folders whose change calls for running it again. */
  readonly dependencies = new Map<string, Set<string>>()
  /** The files whose last plan had faults. */
  readonly faulty = new Set<string>()
  /** The folders of this process's runs, oldest first. */
  readonly runs: string[]
  readonly vitest: Vitest
  readonly project: TestProject
  #specifications: TestSpecification[] = []
  #session: Session | null = null
  #finished: Promise<Report | null> = Promise.resolve(null)

  constructor(vitest: Vitest, project: TestProject) {
    this.vitest = vitest
    this.project = project
    const { root, watch } = vitest.config
    this.runs = (watch && watchedRuns.get(root)) || []
    if (watch) watchedRuns.set(root, this.runs)
  }

  onTestRunStart(specifications: readonly TestSpecification[]): void {
    this.#specifications = specifications.filter(({ project }) => project === this.project)
    this.#finished = Promise.resolve(null)
  }

  async onTestCaseResult(test: TestCase): Promise<void> {
    const { aecSuites } = test.meta() as TrialMeta
    const { state, errors } = test.result()
    if (aecSuites && state === 'failed') await this.#session?.noteTestFailure(aecSuites, errors[0]?.message ?? 'failed')
  }

  async onTestRunEnd(): Promise<void> {
    await this.finish()
  }

  /** Begins with the pool's first worker: by then other projects have run, and Vitest keeps its cancel listeners. */
  session(method: 'run' | 'collect'): Session {
    if (method === 'collect') return new Session(this, null)
    if (!this.#session) {
      const session = new Session(this, this.#specifications)
      this.vitest.onCancel(() => session.cancel())
      this.#session = session
    }
    return this.#session
  }

  cancel(): void {
    this.#session?.cancel()
  }

  /** Closes the current run, once. Null if no trial was selected. */
  finish(): Promise<Report | null> {
    if (this.#session) {
      this.#finished = this.#session.close().catch((error: Error) => {
        this.vitest.logger.error(error.message)
        process.exitCode ||= 1
        return null
      })
    }
    this.#session = null
    return this.#finished
  }

  dependOn(file: string, paths: string[]): void {
    const known = this.dependencies.get(file) ?? new Set()
    const fresh = paths.filter((path) => !known.has(path))
    this.dependencies.set(file, new Set([...known, ...fresh]))
    if (this.vitest.config.watch) this.vitest.vite.watcher.add(fresh)
  }
}
