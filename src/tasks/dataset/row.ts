import type { JsonObject } from '../../contracts/json.ts'

export const MAX_ROW_BYTES = 8 * 1024 * 1024

/** One row of a data set. */
export interface Row {
  fields: JsonObject
  /** Counts from 1, without a header or empty rows. */
  number: number
  /** Where it starts in its file, if that is known. */
  line?: number
  /** True in a table whose delimiter is no comma, as spreadsheets save it where 3,5 is a number. */
  mayHaveDecimalCommas?: boolean
}
