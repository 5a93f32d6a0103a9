import { setMaxListeners } from 'node:events'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { ModelChoice, SideModel } from '../contracts/chat.ts'
import type { Context, Evidence } from '../contracts/context.ts'
import type { Environment } from '../contracts/environment.ts'
import type { Job, Link } from '../contracts/executor.ts'
import type { SessionEnd } from '../contracts/harness.ts'
import type { Step, Suite, Trial } from '../contracts/plan.ts'
import type { Frozen, Kept, StepRecord } from '../contracts/record.ts'
import { removeSoon, scratchRoot } from '../environments/index.ts'
import { Quota } from '../environments/limits/quota.ts'
import { Redactor } from '../evidence/redactor.ts'
import { TrialEvidence } from '../evidence/trial-evidence.ts'
import type { AttemptTape } from '../gateway/replay/tape.ts'
import type { InvalidTrial } from '../validity/invalid-trial.ts'
import { Interventions } from './interventions.ts'
import { TrialMeter } from './meter.ts'
import { SideSpend } from './side-spend.ts'
import { SkillWatch } from './skills.ts'
import { tapeFor } from './tape.ts'
import { ToolTally } from './tool-tally.ts'

const redactors = new WeakMap<Suite, Redactor>()
let serial = 0

export function redactorOf(suite: Suite): Redactor {
  const redactor = redactors.get(suite) ?? new Redactor(suite.secretValues)
  redactors.set(suite, redactor)
  return redactor
}

/** One attempt at a trial: what its parts share, and the facts that they have established so far. */
export class Attempt {
  readonly job: Job
  readonly trial: Trial
  /** Where its evidence goes. */
  readonly folder: string
  /** Empty if its environment has no files. */
  readonly scratch: string = ''
  readonly signal: AbortSignal
  readonly meter: TrialMeter
  readonly sideSpend: SideSpend
  readonly quota: Quota
  /** The agent's. Each run of the scorers has evidence of its own. */
  readonly evidence: TrialEvidence
  readonly skills: SkillWatch
  readonly tools: ToolTally = new ToolTally()
  readonly inbox: Interventions
  readonly tape: AttemptTape | undefined
  /** All that a task, a harness or the gateway is given. */
  readonly context: Context

  readonly startedAt: Date = new Date()
  readonly ends: SessionEnd[] = []
  readonly refused = new Set<string>()
  readonly reached = { agent: new Set<string>(), scorers: new Set<string>(), task: new Set<string>() }
  /** What is being run: the trial's task, or one of its steps. `time` is the agent's. */
  turn: Pick<Step, 'task' | 'scorers'> & { time?: number }
  readonly steps: StepRecord[] = []
  termination: string | null = null
  /** Set once the agent's part has ended in a way that can be scored. */
  frozen: Frozen | null
  /** Over all the runs of its scorers. Null before the first. */
  scorersTime: { countedMs: number; givenBackMs: number } | null = null
  /** What the evidence that has been closed holds. */
  kept: Kept = { artefacts: [], cuts: [] }
  /** Why the first write of evidence that failed did so. */
  writeFailure: string | null = null
  /** Why its tape ended it, if that did. */
  stopReason: InvalidTrial | null = null
  #environment: Environment | null = null
  readonly #stopper = new AbortController()
  readonly #runSignal: AbortSignal
  readonly #abort = (): void => this.#stopper.abort()

  constructor(job: Job, given: Link) {
    const { trial } = job
    this.#runSignal = given.signal
    if (given.signal.aborted) this.#abort()
    given.signal.addEventListener('abort', this.#abort)
    setMaxListeners(0, this.#stopper.signal)
    this.job = job
    this.trial = trial
    this.folder = job.folder
    this.signal = this.#stopper.signal
    this.turn = { ...trial.cell, time: trial.cell.limits.time }
    this.frozen = job.previous?.frozen ?? null
    if (!trial.cell.environment.isTextOnly) {
      this.scratch = join(scratchRoot(), `a${(serial++).toString(36)}`)
      mkdirSync(this.scratch)
    }
    this.tape = tapeFor(job, {
      scratch: this.scratch,
      redact: (text) => this.evidence.redactor.text(text),
      skipTime: (ms) => this.meter.skipTime(ms),
      stop: (reason) => {
        if (!this.signal.aborted) this.stopReason = reason
        this.#abort()
      },
    })
    const link = { signal: this.signal, budget: this.tape?.tally.sparing(given.budget) ?? given.budget }
    this.sideSpend = new SideSpend(link, job.previous?.evaluation.usage)
    this.skills = new SkillWatch(trial.cell.treatment.skills)
    this.evidence = new TrialEvidence(this.folder, redactorOf(trial.suite), (entry) => {
      this.skills.observe(entry)
      this.tools.observe(entry)
    })
    this.meter = new TrialMeter(trial.cell.limits, link)
    this.quota = new Quota(trial.cell.limits, {
      folders: () => this.folders,
      staged: () => this.#environment?.sources ?? [],
      stopAgent: (resource) => this.meter.stopFor(resource),
    })
    this.inbox = new Interventions(job.previous ? null : this.evidence)
    const { scratch, signal, meter, evidence, inbox, tape } = this
    this.context = { scratch, signal, meter, evidence, inbox, tape, prices: trial.suite.config.prices }
    given.attach?.({
      state: async () => ({
        attempt: job.attempt,
        usage: meter.usage,
        listening: inbox.listening,
        output: evidence.lastOutput,
      }),
      intervene: async (intervention) => {
        const isTaken = inbox.take(intervention)
        if (isTaken) tape?.noteIntervention()
        return isTaken
      },
    })
  }

  /** The host folders that hold all that its programs wrote. */
  get folders(): [string, ...string[]] {
    return [this.scratch, ...(this.#environment?.folders ?? [])]
  }

  get image(): string | undefined {
    return this.#environment?.image
  }

  /** With no program, no fault of the host can pass for the agent's. */
  requireSoundHost(): void {
    if (!this.trial.cell.environment.isTextOnly) this.meter.requireSoundHost()
  }

  async openEnvironment(): Promise<Environment> {
    const { suite, cell } = this.trial
    const { mounts, bounds, secrets, installation } = cell.agent
    this.#environment = await cell.environment.open({
      isolation: this.quota.confine(suite.isolation),
      scratch: this.scratch,
      hidden: suite.hidden,
      scorerGrants: suite.verifier,
      agentGrants: { mounts, bounds, secrets, programs: installation.programs },
      resources: this.quota.limits,
      confine: (isolation) => this.quota.confine(isolation),
      reached: this.reached.task,
      evidence: this.evidence,
      signal: this.signal,
    })
    return this.#environment
  }

  async openSideModel(
    choice: ModelChoice,
    caller: 'judge' | 'user',
    evidence: Evidence,
    log: string,
  ): Promise<SideModel> {
    const { openSideModel } = await import('../gateway/side-model.ts')
    return openSideModel(choice, caller, { ...this.context, meter: this.sideSpend.meter, evidence }, log)
  }

  /** The suite's time limit, if there is one, is each step's. */
  beginStep({ task, scorers }: Step): void {
    const time = this.trial.cell.limits.time ?? task.limits.time
    this.turn = { task, scorers, time }
    this.frozen = null
    this.meter.beginStep(time)
  }

  /** Finishes the files of some evidence, and adds them to `kept`. Closing it again adds nothing. */
  async closeEvidence(evidence: TrialEvidence): Promise<void> {
    const { artefacts, cuts } = await evidence.close()
    this.kept = { artefacts: [...this.kept.artefacts, ...artefacts], cuts: [...this.kept.cuts, ...cuts] }
    this.writeFailure ??= evidence.failure
  }

  async close(): Promise<void> {
    this.#runSignal.removeEventListener('abort', this.#abort)
    const closing = this.evidence.close()
    this.inbox.close()
    this.meter.close()
    this.quota.close()
    this.#environment?.close()
    this.sideSpend.close()
    if (this.scratch) removeSoon(this.scratch)
    await closing
    await this.tape?.close()
  }
}
