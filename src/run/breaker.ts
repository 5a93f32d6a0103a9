import type { EnvironmentPlan } from '../contracts/environment.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { gotGoing } from '../evidence/broken-arms.ts'
import { affectsEveryTask } from '../validity/causes.ts'

const STREAK = 5

/** How the trials of an arm have fared. */
interface ArmState {
  hasGotGoing: boolean
  /** How many were scored with no usable reply. */
  noReplies: number
  running: Set<Promise<unknown>>
  /** The rows of a data set share an environment, and so a service that does not start. */
  unprepared: Streaks<EnvironmentPlan>
}

/** Stops an arm whose trials keep failing alike, as they do with a wrong key, or never get a reply from their model. */
export class Breaker {
  readonly #ofAgents = new Streaks<string>()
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
    if (!this.#streakReason(trial)) this.#noteStreaks(trial, record)
  }

  /** Why the trial should not run, if so. */
  reason(trial: Trial): string | null {
    const arm = this.#armOf(trial)
    if (!getsNoReplies(arm)) return this.#streakReason(trial)
    return `stopped early: the first ${STREAK} trials of "${trial.cell.agent.name}" got no usable reply from its model`
  }

  #noteStreaks(trial: Trial, record: TrialRecord): void {
    const { task, environment } = trial.cell
    const { unprepared } = this.#armOf(trial)
    const reason = record.evaluation.invalid_reason
    if (!reason) {
      this.#ofAgents.end(agentKey(trial))
      unprepared.end(environment)
    } else if (reason.code === 'staging_failed') {
      unprepared.add(environment, { kind: reason.message, counted: record, message: reason.message })
    } else if (affectsEveryTask(reason.code)) {
      const kind = `${reason.code} ${record.outcome.provider_error?.status}`
      // An image may be what keeps an agent from starting, so one task in an image counts once.
      const counted = reason.code === 'start_failed' && environment.kind === 'image' ? task.id : record
      this.#ofAgents.add(agentKey(trial), { kind, counted, message: reason.message })
    }
  }

  #streakReason(trial: Trial): string | null {
    const { agent, environment } = trial.cell
    const failure = this.#ofAgents.failure(agentKey(trial))
    if (failure !== null) return `stopped early: ${STREAK} trials of "${agent.name}" in a row failed alike: ${failure}`
    const fault = this.#armOf(trial).unprepared.failure(environment)
    return fault && `stopped early: its environment could not be prepared for ${STREAK} trials in a row: ${fault}`
  }

  #armOf(trial: Trial): ArmState {
    const key = `${trial.suite.name} ${agentKey(trial)} ${trial.cell.treatment.name}`
    const arm = this.#arms.get(key) ?? {
      hasGotGoing: false,
      noReplies: 0,
      running: new Set(),
      unprepared: new Streaks(),
    }
    this.#arms.set(key, arm)
    return arm
  }
}

/** For each key, the failures of one kind that have come in a row. */
class Streaks<Key> {
  readonly #streaks = new Map<Key, { kind: string; counted: Set<unknown>; message: string }>()

  /** Failures with the same `counted` count as one. */
  add(key: Key, { kind, counted, message }: { kind: string; counted: unknown; message: string }): void {
    const streak = this.#streaks.get(key)
    const before = streak?.kind === kind ? streak.counted : new Set()
    this.#streaks.set(key, { kind, counted: before.add(counted), message })
  }

  end(key: Key): void {
    this.#streaks.delete(key)
  }

  /** The last message of a streak that is long enough to stop at. */
  failure(key: Key): string | null {
    const streak = this.#streaks.get(key)
    return streak && streak.counted.size >= STREAK ? streak.message : null
  }
}

function getsNoReplies({ hasGotGoing, noReplies }: ArmState): boolean {
  return !hasGotGoing && noReplies >= STREAK
}

/** Arms whose treatments leave the agent's settings alone share a streak. */
function agentKey({ cell }: Trial): string {
  return `${cell.agent.name} ${cell.agent.digest}`
}
