import { type GatePower, type GateSettings, MAX_REPETITIONS } from '../contracts/gate.ts'
import { plural } from './format.ts'

export function describePower(power: GatePower, { margin }: GateSettings): string {
  const { detectable_drop: drop, repetitions_needed: needed, repetitions_needed_with_new_baseline: afresh } = power
  const detects = `The smallest drop that this gate can detect is ${drop.toFixed(2)}${drop > 1 ? ', more than any score can fall' : ''}.`
  const again =
    afresh !== null &&
    afresh < (needed ?? Infinity) &&
    `${plural(afresh, 'repetition')} and a baseline recorded with as many`
  const ways = [needed !== null && plural(needed, 'repetition'), again].filter(Boolean).join(', or ')
  return `${detects} Its margin of ${margin} needs ${ways || `more tasks: ${MAX_REPETITIONS} repetitions would not do`}.`
}
