import { renameSync, writeFileSync } from 'node:fs'

/** Readers see the old file or the new one, never a part. */
export function writeWhole(file: string, text: string): void {
  writeFileSync(`${file}.partial`, text)
  renameSync(`${file}.partial`, file)
}
