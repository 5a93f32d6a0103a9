import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { gotGoing } from '../evidence/broken-arms.ts'
import { affectsEveryTask } from '../validity/causes.ts'

const STREAK = 5

/** How the trials of an arm have fared with its model. */
interface ArmState {
  hasGotGoing: boolean
  /** How many were scored with no usable reply. */
  noReplies: number
  running: Set<Promise<unknown>>
}

/** Stops an arm whose trials keep failing alike, as they do with a wrong key, or never get a reply from their model. */
export class Breaker {
  readonly #streaks = new Map<string, { kind: string; counted: Set<unknown>; message: string }>()
  readonly #arms = new Map<string, ArmState>()

  /**
   * Runs a trial and notes its record. Failures end sooner than work does, so an arm that seems to get no replies
   * first waits for its running trials: one of them may show that it does.
   */
  async run(trial: Trial, attempt: () => Promise<TrialRecord>): Promise<TrialRecord> {
    const arm = this.#armOf(trial)
    while (getsNoReplies(arm) && arm.running.size > 0) await Promise.race(arm.running)
    const noted = attempt().then((record) => {
      this.note(trial, record)
      return record
    })
    const over: Promise<unknown> = noted.catch(() => {}).then(() => arm.running.delete(over))
    arm.running.add(over)
    return noted
  }

  note(trial: Trial, record: TrialRecord): void {
    const { evaluation, usage } = record
    const arm = this.#armOf(trial)
    arm.hasGotGoing ||= gotGoing(record)
    if (evaluation.valid && usage.no_reply) arm.noReplies++
    if (!this.#streakReason(trial)) this.#noteStreak(trial, record)
  }

  /** Why the trial should not run, if so. */
  reason(trial: Trial): string | null {
    const arm = this.#armOf(trial)
    if (!getsNoReplies(arm)) return this.#streakReason(trial)
    return `stopped early: the first ${STREAK} trials of "${trial.cell.agent.name}" got no usable reply from its model`
  }

  #noteStreak(trial: Trial, record: TrialRecord): void {
    const { evaluation, outcome } = record
    const key = agentKey(trial)
    const reason = evaluation.invalid_reason
    if (!reason) this.#streaks.delete(key)
    else if (affectsEveryTask(reason.code)) {
      const kind = `${reason.code} ${outcome.provider_error?.status}`
      const streak = this.#streaks.get(key)
      const counted = streak?.kind === kind ? streak.counted : new Set()
      // An image may be what keeps an agent from starting, so one task in an image counts once.
      const { task, environment } = trial.cell
      counted.add(reason.code === 'start_failed' && environment.kind === 'image' ? task.id : record)
      this.#streaks.set(key, { kind, counted, message: reason.message })
    }
  }

  #streakReason(trial: Trial): string | null {
    const streak = this.#streaks.get(agentKey(trial))
    if (!streak || streak.counted.size < STREAK) return null
    return `stopped early: ${STREAK} trials of "${trial.cell.agent.name}" in a row failed alike: ${streak.message}`
  }

  #armOf(trial: Trial): ArmState {
    const key = `${trial.suite.name} ${agentKey(trial)} ${trial.cell.treatment.name}`
    const arm = this.#arms.get(key) ?? { hasGotGoing: false, noReplies: 0, running: new Set() }
    this.#arms.set(key, arm)
    return arm
  }
}

function getsNoReplies({ hasGotGoing, noReplies }: ArmState): boolean {
  return !hasGotGoing && noReplies >= STREAK
}

/** Arms whose treatments leave the agent's settings alone share a streak. */
function agentKey({ cell }: Trial): string {
  return `${cell.agent.name} ${cell.agent.digest}`
}
