import { existsSync, statSync } from 'node:fs'
import type { Pin } from '../contracts/plan.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { digestPath } from './digest.ts'

/** Notes a file as the plan finds it. */
export function pin(file: string, digest: string = digestPath(file)): Pin {
  return { file, digest, stamp: stampOf(file) }
}

/** Why a trial cannot be recorded under its plan's digests, if one of these files has changed since. */
export function changeIn(pins: Pin[]): InvalidTrial | undefined {
  for (const pinned of pins) {
    const { file, digest } = pinned
    const stamp = stampOf(file)
    if (stamp === pinned.stamp) continue
    if (!existsSync(file) || digestPath(file) !== digest)
      return new InvalidTrial('input_changed', `${file} changed during the run. Resume it, or start another.`)
    pinned.stamp = stamp
  }
  return undefined
}

export function requireUnchanged(pins: Pin[]): void {
  const change = changeIn(pins)
  if (change) throw change
}

function stampOf(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false })
  return [stats?.ino, stats?.size, stats?.ctimeMs].join()
}
