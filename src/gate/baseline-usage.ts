import { type BaselineArm, type BaselineTask, MEASURES } from '../contracts/gate.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialKey } from '../evidence/reward-table.ts'
import { ServedTally } from '../evidence/served-tally.ts'
import { spendingOf } from '../evidence/trial-facts.ts'
import { armName } from '../evidence/trial-id.ts'

const DIGITS = 7

/** What a baseline keeps of its trials' usage. They must be added in the order of their repetitions. */
export class BaselineUsage {
  readonly #tasks = new Map<string, NonNullable<BaselineTask['spending']>>()
  readonly #arms = new Map<string, { served: ServedTally; tokens: number[] }>()

  add(trial: TrialKey, record: TrialRecord): void {
    const name = armName(trial)
    const task = this.#tasks.get(trial.task) ?? {}
    const arm = this.#arms.get(name) ?? { served: new ServedTally(), tokens: [] }
    this.#tasks.set(trial.task, task)
    this.#arms.set(name, arm)
    task[name] ??= { cost_usd: [], tokens: [], time: [] }
    const spending = spendingOf(record)
    for (const measure of MEASURES)
      task[name][measure].push(spending[measure] && Number(spending[measure].toPrecision(DIGITS)))
    const { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens } = record.usage
    const counts = [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens]
    arm.tokens = counts.map((count, kind) => (arm.tokens[kind] ?? 0) + (count ?? 0))
    arm.served.add(record.usage)
  }

  ofTask(id: string): BaselineTask['spending'] {
    return this.#tasks.get(id)
  }

  ofArm(name: string): Pick<BaselineArm, 'served' | 'tokens'> {
    const { served, tokens } = this.#arms.get(name) ?? {}
    const models = served?.list().map(({ asked, served }) => [asked, served]) ?? []
    return {
      ...(models.length > 0 && { served: Object.fromEntries(models) }),
      ...(tokens?.some(Boolean) && { tokens }),
    }
  }
}
