import type { Pin } from '../contracts/plan.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { digestPath } from './digest.ts'
import { offThread } from './off-thread.ts'
import { look } from './paths.ts'
import { isLittleWork } from './size.ts'

const threaded = offThread<typeof import('./pins.ts')>('files/pins.ts')

/** Notes a file as the plan finds it. */
export function pin(file: string, digest: string = digestPath(file)): Pin {
  return { file, digest, stamp: stampOf(file) }
}

/** Why a trial cannot be recorded under its plan's digests, if one of these files has changed since. */
export async function changeIn(pins: Pin[]): Promise<InvalidTrial | undefined> {
  if (isLittleWork(pins.length) && pins.every(({ file, stamp }) => stampOf(file) === stamp)) return undefined
  const { changed, touched } = await threaded.inspectPins(pins)
  for (const [index, stamp] of touched) (pins[index] as Pin).stamp = stamp
  return changed === null ? undefined : inputChanged(changed)
}

/** Throws what `changeIn` would give. It may read whole files, so it is for code that is off the main thread. */
/**
 * The first file whose contents have changed, and by its index the new stamp of each that was only touched.
 * @public Another thread calls it by name.
 */
export function inspectPins(pins: Pin[]): { changed: string | null; touched: Map<number, string> } {
  const touched = new Map<number, string>()
  for (const [index, { file, digest, stamp }] of pins.entries()) {
    const now = stampOf(file)
    if (now === stamp) continue
    if (!look(file)?.isFile() || digestPath(file) !== digest) return { changed: file, touched }
    touched.set(index, now)
  }
  return { changed: null, touched }
}

function inputChanged(file: string): InvalidTrial {
  return new InvalidTrial('input_changed', `${file} changed during the run. Resume it, or start another.`)
}

function stampOf(file: string): string {
  const stats = look(file)
  return [stats?.ino, stats?.size, stats?.ctimeMs].join()
}
