import { closeSync, fstatSync, openSync } from 'node:fs'
import { join } from 'node:path'
import { look } from '../files/paths.ts'
import { holderOf } from './lock.ts'

export const FOLDER_GONE = 'its folder was removed or moved while it ran'

/** Tells whether a run's folder is still the one that it opened. Writes do not show that: they make the folders again. */
export class FolderWatch {
  readonly #folder: string
  readonly #holder: string | null
  /** Held open, so that no new folder gets its number. */
  readonly #trials: number
  #isGone = false

  /** The folder is locked, and has its `trials/`. */
  constructor(folder: string) {
    this.#folder = folder
    this.#holder = holderOf(folder)
    this.#trials = openSync(join(folder, 'trials'), 'r')
  }

  get isGone(): boolean {
    this.#isGone ||=
      holderOf(this.#folder) !== this.#holder || look(join(this.#folder, 'trials'))?.ino !== fstatSync(this.#trials).ino
    return this.#isGone
  }

  require(): void {
    if (this.isGone) throw new Error(FOLDER_GONE)
  }

  close(): void {
    closeSync(this.#trials)
  }
}
