import { afterAll, describe, type RunnerTask, type RunnerTestFile, TestRunner, test } from 'vitest'
import { isHandWritten } from '../config/hand-written.ts'
import type { Place } from '../contracts/faults.ts'
import { exemptFromFilters } from './internals.ts'
import type { CaseResult, SuiteCases } from './protocol.ts'
import { errorAt, unwrap, workerLink } from './worker-link.ts'

/** Registers a file's trials as test cases, and reports each one when the scheduler has settled it. */
export default class AecRunner extends TestRunner {
  readonly #trials = new Map<RunnerTask, CaseResult | null>()

  override async importFile(file: string, source: 'collect' | 'setup'): Promise<unknown> {
    if (source === 'setup' || isHandWritten(file)) return super.importFile(file, source)
    for (const suite of unwrap(await workerLink().host.describe(file))) this.#register(suite)
    return undefined
  }

  /** By now Vitest has applied its filters. */
  async onBeforeRunFiles(files: RunnerTestFile[]): Promise<void> {
    for (const suite of files.filter(({ filepath }) => !isHandWritten(filepath)).flatMap(({ tasks }) => tasks)) {
      const selected =
        suite.type === 'suite' ? suite.tasks.filter((task) => this.#trials.has(task) && task.mode === 'run') : []
      await workerLink().host.select(
        suite.name,
        selected.map(({ name }) => name),
      )
    }
  }

  /** Waiting here keeps the time in the queue out of the case's duration, and makes `--retry` harmless. */
  override async onBeforeRunTask(task: RunnerTask): Promise<void> {
    if (this.#trials.has(task) && task.mode === 'run') this.#trials.set(task, await workerLink().resultOf(task.name))
    await super.onBeforeRunTask(task)
  }

  override onAfterRunTask(task: RunnerTask): void {
    const facts = this.#trials.get(task)?.facts
    if (facts && task.result)
      Object.assign(task.result, { startTime: Date.parse(facts.started_at), duration: facts.seconds * 1000 })
    super.onAfterRunTask(task)
  }

  #register({ name, place, trials, gate }: SuiteCases): void {
    const collector = describe(name, { shuffle: false }, () => {
      const { tasks } = TestRunner.getCurrentSuite()
      for (const trial of trials) {
        test(trial.id, { concurrent: true, retry: 0, repeats: 0 }, ({ task, skip }) => {
          const { verdict, facts } = this.#trials.get(task) as CaseResult
          Object.assign(task.meta, { aec: facts })
          if (verdict.state === 'skipped') skip(verdict.message)
          if (verdict.state === 'failed')
            throw errorAt(trial.place, `${verdict.message}${facts ? `\nEvidence: ${facts.folder}` : ''}`)
        })
        const task = tasks.at(-1) as RunnerTask
        task.location = locationOf(trial.place)
        this.#trials.set(task, null)
      }
      if (gate) {
        test(gate.name, { retry: 0, repeats: 0 }, async ({ skip }) => {
          const { state, message } = await workerLink().host.judge(name)
          if (state === 'skipped') skip(message)
          if (state === 'failed') throw errorAt(gate.place, message)
        })
        const task = tasks.at(-1) as RunnerTask
        task.location = locationOf(gate.place)
        // A gate that a filter hid would look like one that passed. It runs, and says that it did not judge.
        exemptFromFilters(task)
        exemptFromFilters(collector.suite as RunnerTask)
      }
      afterAll(async () => {
        const failures = await workerLink().host.conclude(name)
        if (failures.length > 0) throw errorAt(place, failures.join('\n'))
      })
    })
    if (collector.suite) collector.suite.location = locationOf(place)
  }
}

function locationOf({ line, column = 1 }: Place): RunnerTask['location'] {
  return line === undefined ? undefined : { line, column }
}
