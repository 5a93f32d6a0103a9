import { dirname, relative } from 'node:path'
import type { TestSpecification } from 'vitest/node'
import { isHandWritten } from '../config/hand-written.ts'
import { loadProject, type Project } from '../config/project.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { digestOf } from '../files/digest.ts'
import { ConfigError } from '../input/errors.ts'
import { planSuites } from '../plan/index.ts'
import { planSingleTrial } from '../plan/single-trial.ts'
import { judgeTrial } from '../results/cases.ts'
import type { Report } from '../results/judge-run.ts'
import { dealTrials } from '../run/order.ts'
import { showProgress } from '../run/progress.ts'
import { Run } from '../run/run.ts'
import { runSettings } from '../run/settings.ts'
import type { Host } from './host.ts'
import { findLiveSummary } from './internals.ts'
import type { CaseResult, HostCalls, OrFaults, TrialResult } from './protocol.ts'
import { SuiteFeed } from './suite-feed.ts'

/** One Vitest test run, which is one run of ours. With no specifications it only lists trials. */
export class Session {
  readonly #host: Host
  readonly #project: Promise<Project>
  /** All suites are checked before any trial starts. */
  readonly #feeds: Promise<SuiteFeed[]> | null
  readonly #handWritten = new Map<string, ReturnType<HostCalls['runTrial']>>()
  #run: Promise<Run> | null = null
  #cancelled = false
  #hideProgress = (): void => {}

  constructor(host: Host, specifications: TestSpecification[] | null) {
    this.#host = host
    this.#project = loadProject(host.project.config.root)
    const suites = specifications?.filter(({ moduleId }) => !isHandWritten(moduleId))
    this.#feeds = suites
      ? this.#plan(suites.map(({ moduleId }) => moduleId)).then((feeds) => this.#start(feeds, suites))
      : null
    // Each worker reports a failure as its own file's.
    for (const pending of [this.#project, this.#feeds]) pending?.catch(() => {})
  }

  callsFor(settle: (result: CaseResult) => void): HostCalls {
    const feedOf = async (name: string): Promise<SuiteFeed> =>
      (await this.#feeds)?.find(({ suite }) => suite.name === name) as SuiteFeed
    return {
      describe: (file) =>
        orFaults(async () =>
          (await (this.#feeds ?? this.#plan([file])))
            .filter(({ suite }) => suite.file === file)
            .map((feed) => feed.cases),
        ),
      select: async (suite, ids) => {
        const feed = await feedOf(suite)
        feed.start(await this.#open(), ids)
        feed.listen(settle)
      },
      conclude: async (suite) => (await feedOf(suite)).conclude(),
      judge: async (suite) => (await feedOf(suite)).judge(await this.#open()),
      dependOn: async (file, paths) => this.#host.dependOn(file, paths),
      runTrial: (file, key, options) => {
        // A test that Vitest retries gets the same trial back: a valid one is never rolled again.
        const name = handWrittenName(relative(this.#host.project.config.root, file), key)
        const result = this.#handWritten.get(name) ?? orFaults(() => this.#runHandWritten(file, name, options))
        this.#handWritten.set(name, result)
        return result
      },
    }
  }

  async noteTestFailure(suites: string[], message: string): Promise<void> {
    const run = await this.#run
    run?.noteTestFailure(suites, message)
  }

  cancel(): void {
    this.#cancelled = true
    this.#run?.then(
      (run) => run.scheduler.cancel(),
      () => {},
    )
  }

  async close(): Promise<Report | null> {
    const run = await this.#feeds?.then(() => this.#run).catch(() => null)
    // Whatever still runs has lost the worker that would have reported it.
    if (run?.scheduler.busy) run.scheduler.cancel()
    return (await run?.close().finally(this.#hideProgress)) ?? null
  }

  async #plan(files: string[]): Promise<SuiteFeed[]> {
    const project = await this.#project
    const suites = await planSuites(
      project,
      files.map((file) => ({ file })),
      runSettings(project, { updateBaseline: this.#host.vitest.snapshot.options.updateSnapshot === 'all' }),
    ).catch((error: unknown) => {
      const atFault = error instanceof ConfigError ? error.faults.flatMap((fault) => fault.file ?? []) : []
      for (const file of files) {
        this.#host.dependOn(file, [...atFault, ...project.files])
        this.#host.faulty.add(file)
      }
      throw error
    })
    for (const file of files) this.#host.faulty.delete(file)
    for (const suite of suites) this.#host.dependOn(suite.file as string, suite.dependencies)
    return dealTrials(suites, this.#host.vitest.config.shard).map(([suite, trials]) => new SuiteFeed(suite, trials))
  }

  /** A file with no filter on it need not wait for its worker to start and to select everything. */
  async #start(feeds: SuiteFeed[], specifications: TestSpecification[]): Promise<SuiteFeed[]> {
    if (feeds.length === 0) return feeds
    const run = await this.#open()
    const filtered = this.#host.vitest.getGlobalTestNamePattern() ?? this.#host.project.config.tagsFilter?.length
    const whole = new Set(
      specifications.filter((specification) => !filtered && !hasFilter(specification)).map(({ moduleId }) => moduleId),
    )
    for (const feed of feeds) if (whole.has(feed.suite.file as string)) feed.start(run)
    return feeds
  }

  #open(): Promise<Run> {
    this.#run ??= this.#project.then(async (project) => {
      const { vitest, runs } = this.#host
      const settings = runSettings(project, {
        shard: vitest.config.shard,
        versions: { vitest: vitest.version },
        warn: (line) => vitest.logger.warn(line),
      })
      const summary = findLiveSummary(vitest)
      // A rerun in watch mode is a new run, in a new folder.
      const run = await Run.open(
        runs.length > 0 ? { ...settings, out: undefined, resume: false, earlier: [...runs] } : settings,
      )
      runs.push(run.folder)
      if (this.#cancelled) run.scheduler.cancel()
      const { progress } = run.scheduler
      // On a terminal our line joins Vitest's summary. Elsewhere it is printed now and then.
      this.#hideProgress =
        summary?.addLine(() => progress.line) ?? showProgress(progress, vitest.logger.errorStream, false)
      return run
    })
    return this.#run
  }

  async #runHandWritten(file: string, name: string, options: TrialOptions): Promise<TrialResult> {
    await this.#feeds
    const project = await this.#project
    this.#host.dependOn(file, project.files)
    const trial = await planSingleTrial(project, options, { name, folder: dirname(file), file })
    this.#host.dependOn(file, trial.suite.dependencies)
    const run = await this.#open()
    let record: TrialRecord | null = null
    await run.submit(trial.suite, [trial], (_, settled) => {
      record = settled
    })
    return { record, verdict: judgeTrial(record, trial.suite.config), folder: trialFolder(run.folder, trial.id) }
  }
}

function hasFilter(specification: TestSpecification): boolean {
  return Object.entries(specification).some(
    ([key, value]) => /^test(Lines|Names?|NamePattern|Ids|TagsFilter)$/.test(key) && value && value.length !== 0,
  )
}

/** A suite's name for one trial of a hand-written test: readable, and unique by its digest. */
function handWrittenName(file: string, key: string): string {
  const words = `${file.replace(/^.*\/|\.aec\.\w+$/g, '')} ${key.replace(/ #1$/, '')}`
    .replace(/[^\p{L}\p{N}]+/gu, '-')
    .replace(/^-/, '')
  return `${[...words].slice(0, 56).join('')}-${digestOf([file, key]).slice(0, 8)}`.replace(/^-/, '')
}

async function orFaults<Value>(work: () => Promise<Value>): Promise<OrFaults<Value>> {
  try {
    return { value: await work() }
  } catch (error) {
    if (error instanceof ConfigError) return { faults: error.faults }
    throw error
  }
}
