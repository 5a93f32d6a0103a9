import { type Stats, statfsSync } from 'node:fs'
import { onDisk } from '../byte-paths.ts'

const FIELDS = 4
const TMPFS = 0x01021994

/**
 * How each entry of a tree stood on the disk when it was last known to be right. Any change moves a file's ctime, which
 * no program can set back, so one `lstat` says whether an entry is untouched.
 */
export class Stamps {
  readonly values: Float64Array
  /** On tmpfs, a write through a memory map may move no time but the one of access. */
  readonly #readsCount: boolean

  /** `values` lie in shared memory, so that every thread sees the same stamps. */
  constructor(root: string, values: Float64Array) {
    this.values = values
    this.#readsCount = process.platform === 'linux' && statfsSync(onDisk(root)).type === TMPFS
  }

  static blank(entries: number): Float64Array {
    return new Float64Array(new SharedArrayBuffer(entries * FIELDS * Float64Array.BYTES_PER_ELEMENT))
  }

  static copy(from: Float64Array, place: number, to: Float64Array, newPlace: number): void {
    to.set(from.subarray(place * FIELDS, (place + 1) * FIELDS), newPlace * FIELDS)
  }

  /** Makes an entry count as touched. */
  static forget(values: Float64Array, place: number): void {
    values.fill(0, place * FIELDS, (place + 1) * FIELDS)
  }

  inodeAt(place: number): number | undefined {
    return this.values[place * FIELDS]
  }

  matches(place: number, stats: Stats): boolean {
    const { values } = this
    const at = place * FIELDS
    return (
      values[at] === stats.ino &&
      values[at + 1] === stats.ctimeMs &&
      values[at + 2] === stats.mtimeMs &&
      values[at + 3] === this.#accessOf(stats)
    )
  }

  set(place: number, stats: Stats): void {
    this.values.set([stats.ino, stats.ctimeMs, stats.mtimeMs, this.#accessOf(stats)], place * FIELDS)
  }

  #accessOf(stats: Stats): number {
    return this.#readsCount && stats.isFile() ? stats.atimeMs : 0
  }
}
