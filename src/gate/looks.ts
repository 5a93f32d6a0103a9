const TASKS_FOR_PARTIAL_LOOKS = 40

/** A moment at which the gate judges: after so many rounds of the first so many tasks, at this level. */
export interface Look {
  tasks: number
  rounds: number
  alpha: number
}

export function planLooks(tasks: number, repetitions: number, alpha: number, earlyStop: boolean): Look[] {
  if (!earlyStop) return [{ tasks, rounds: repetitions, alpha }]
  const parts = repetitions <= 2 && tasks >= TASKS_FOR_PARTIAL_LOOKS ? [4, 2] : []
  const moments = [
    ...parts.map((part) => ({ tasks: Math.ceil(tasks / part), rounds: 1 })),
    ...Array.from({ length: repetitions }, (_, round) => ({ tasks, rounds: round + 1 })),
  ]
  const count = moments.length
  return moments.map((moment, index) => ({ ...moment, alpha: alpha / (index < count - 1 || count === 1 ? count : 2) }))
}
