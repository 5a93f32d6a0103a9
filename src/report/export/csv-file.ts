import { stringify } from 'csv-stringify/sync'
import { BufferedFile } from '../../files/buffered-file.ts'
import { printable } from '../../text/format.ts'

export type Value = string | number | boolean | null | undefined

/** A spreadsheet holds 32,767 characters in a cell, and spills the rest into rows of their own. */
const MAX_CELL_LENGTH = 2000

/** A table that is safe to open in a spreadsheet. */
export class CsvFile {
  readonly #file: BufferedFile

  constructor(path: string, titles: string[]) {
    this.#file = new BufferedFile(path)
    // Without the byte order mark, Excel reads UTF-8 as another encoding.
    this.#file.write(`\uFEFF${row(titles)}`)
  }

  add(values: Value[]): void {
    this.#file.write(row(values))
  }

  close(): void {
    this.#file.close()
  }
}

function row(values: Value[]): string {
  const cells = values.map((value) =>
    typeof value === 'string' ? printable(value.slice(0, MAX_CELL_LENGTH).replaceAll('\r', '').trim()) : value,
  )
  return stringify([cells], {
    escape_formulas: true,
    record_delimiter: 'windows',
    // Some locales split at these too, which would start a new cell in the middle of a text.
    quoted_match: /[;\t\n]/,
    cast: { boolean: String },
  })
}
