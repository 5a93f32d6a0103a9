import type { Limits } from '../contracts/plan.ts'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import { parseSize } from '../input/sizes.ts'

/** Timers hold 32 bits of milliseconds. */
const MAX_SECONDS = 24 * 24 * 3600
const UNIT_SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 }

/** The suite's limits over the task's. */
export function resolveLimits(task: Limits, { time, memory, disk, ...counts }: SuiteConfig['limits'] = {}): Limits {
  const seconds = (typeof time === 'string' ? parseDuration(time) : time) ?? task.time
  const sizes = { ...(memory && { memory: parseSize(memory) }), ...(disk && { disk: parseSize(disk) }) }
  return { ...task, ...counts, ...sizes, ...(seconds !== undefined && { time: Math.min(MAX_SECONDS, seconds) }) }
}

function parseDuration(text: string): number {
  const parts = [...text.matchAll(/([\d.]+) ?(ms|s|m|h)/g)]
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0)
}
