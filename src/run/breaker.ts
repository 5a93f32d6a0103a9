import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { affectsEveryTask } from '../validity/causes.ts'

const STREAK = 5

/** Stops an arm when its trials keep failing alike, retries and all, as they do with a wrong key. */
export class Breaker {
  readonly #streaks = new Map<string, { kind: string; length: number; message: string }>()

  note(trial: Trial, { evaluation, outcome }: TrialRecord): void {
    const key = keyOf(trial)
    const reason = evaluation.invalid_reason
    if (this.reason(trial)) return
    if (!reason) this.#streaks.delete(key)
    else if (affectsEveryTask(reason.code)) {
      const kind = `${reason.code} ${outcome.provider_error?.status}`
      const streak = this.#streaks.get(key)
      this.#streaks.set(key, { kind, length: streak?.kind === kind ? streak.length + 1 : 1, message: reason.message })
    }
  }

  reason(trial: Trial): string | null {
    const streak = this.#streaks.get(keyOf(trial))
    if (!streak || streak.length < STREAK) return null
    return `stopped early: ${STREAK} trials of "${trial.cell.agent.name}" in a row failed alike: ${streak.message}`
  }
}

/** Arms whose treatments leave the agent's settings alone share a streak. */
function keyOf({ cell }: Trial): string {
  return `${cell.agent.name} ${cell.agent.digest}`
}
