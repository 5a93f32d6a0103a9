import { type GatePower, type GateSettings, MAX_REPETITIONS } from '../contracts/gate.ts'
import { plural } from './format.ts'

export function describePower(power: GatePower, { margin }: GateSettings): string {
  const { detectable_drop: drop, repetitions_needed: needed, repetitions_needed_with_new_baseline: afresh } = power
  const detects =
    drop > 1
      ? 'This gate may miss a drop of any size.'
      : `This gate finds a drop of ${drop.toFixed(2)} four times in five, and smaller ones less often.`
  const again =
    afresh !== null &&
    afresh < (needed ?? Infinity) &&
    `${plural(afresh, 'repetition')} and a baseline recorded with as many`
  const ways = [needed !== null && plural(needed, 'repetition'), again].filter(Boolean).join(', or ')
  return `${detects} Its margin of ${margin} needs ${ways || `more tasks: ${MAX_REPETITIONS} repetitions would not do`}.`
}
