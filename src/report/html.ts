import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { writeWhole } from '../files/write-whole.ts'
import { ownPath } from '../input/own-package.ts'
import { readPacks } from './pack.ts'
import { DATA_SLOT, type PageData } from './page-data.ts'

export const MAX_INLINE_TRIALS = 200
const MAX_INLINE_BYTES = 4 * 1024 * 1024

/** `recorded` are the ids of the trials with a record, or of one more than the page can hold. */
export function writePage(folder: string, data: PageData, recorded: string[]): void {
  const packs = recorded.length <= MAX_INLINE_TRIALS ? readPacks(folder, recorded, MAX_INLINE_BYTES) : {}
  writeWhole(join(folder, 'report.html'), renderPage({ ...data, packs }))
}

/** With no data, the page asks the server that it came from. */
export function renderPage(data: PageData | null): string {
  // Inside a script element only "<" can start markup, and JSON can spell it another way.
  const json = JSON.stringify(data).replaceAll('<', '\\u003c')
  return readFileSync(ownPath('dist/page.html'), 'utf8').replace(DATA_SLOT, () => json)
}
