import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { Job, Link } from '../contracts/executor.ts'
import type { SessionEnd } from '../contracts/harness.ts'
import type { Suite, Trial } from '../contracts/plan.ts'
import type { Frozen } from '../contracts/task.ts'
import { removeSoon, scratchRoot } from '../environments/index.ts'
import { Redactor } from '../evidence/redactor.ts'
import { TrialEvidence } from '../evidence/trial-evidence.ts'
import { Interventions } from './interventions.ts'
import { TrialMeter } from './meter.ts'
import { SkillWatch } from './skills.ts'

const redactors = new WeakMap<Suite, Redactor>()
let serial = 0

export function redactorOf(suite: Suite): Redactor {
  const redactor = redactors.get(suite) ?? new Redactor(suite.secretValues)
  redactors.set(suite, redactor)
  return redactor
}

/** One attempt at a trial: the context that its parts share, and the facts that they have established so far. */
export class Attempt implements Context {
  readonly job: Job
  readonly trial: Trial
  readonly prices: Context['prices']
  readonly scratch: string = join(scratchRoot(), `a${(serial++).toString(36)}`)
  readonly signal: AbortSignal
  readonly meter: TrialMeter
  readonly evidence: TrialEvidence
  readonly skills: SkillWatch
  readonly inbox: Interventions

  readonly startedAt: Date = new Date()
  readonly ends: SessionEnd[] = []
  readonly refused = new Set<string>()
  termination: string | null = null
  /** Set once the agent's part has ended in a way that can be scored. */
  frozen: Frozen | null = null
  verifierSeconds: number | null = null

  constructor(job: Job, link: Link) {
    this.job = job
    this.trial = job.trial
    this.prices = job.trial.suite.config.prices
    this.signal = link.signal
    mkdirSync(this.scratch)
    this.skills = new SkillWatch(job.trial.cell.treatment.skills)
    this.evidence = new TrialEvidence(job.evidence ?? job.folder, redactorOf(job.trial.suite), this.skills.observe)
    this.meter = new TrialMeter(job.trial.cell.limits, link)
    this.inbox = new Interventions(job.previous ? null : this.evidence)
    link.attach?.({
      state: async () => ({ usage: this.meter.usage, listening: this.inbox.listening }),
      intervene: async (intervention) => this.inbox.take(intervention),
    })
  }

  close(): void {
    this.inbox.close()
    this.meter.close()
    removeSoon(this.scratch)
  }
}
