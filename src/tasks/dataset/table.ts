import { pipeline } from 'node:stream'
import { CsvError, type Options, parse } from 'csv-parse'
import { ConfigError } from '../../input/errors.ts'
import { MAX_ROW_BYTES, type Row } from './row.ts'
import { linesIn, textChunks } from './text-chunks.ts'

const DELIMITERS = [',', ';', '\t']
/** Excel's way to name the delimiter, on a line above the header. */
const STATED_DELIMITER = /^"?sep=(.)"?\n/i

/** The rows of a CSV or TSV file. Its first row that is not empty names the fields, and every value is text. */
export async function* readTable(file: string, delimiter?: string): AsyncGenerator<Row> {
  const format = await formatOf(file, delimiter)
  const options = { ...format, record_delimiter: '\n', relax_quotes: true, relax_column_count: true }
  const records = pipeline(textChunks(file), parse({ ...options, max_record_size: MAX_ROW_BYTES }), () => {})
  const mayHaveDecimalCommas = format.delimiter !== ','
  let names: string[] | undefined
  let number = 0
  let next = Number(format.from_line ?? 1)
  try {
    for await (const cells of records as AsyncIterable<string[]>) {
      const line = next
      next += cells.reduce((lines, cell) => lines + linesIn(cell), 1)
      if (cells.every(isBlank)) continue
      const refuse = (message: string): never => {
        throw new ConfigError({ file, line, message })
      }
      if (names) yield { fields: fieldsOf(names, cells, ++number, refuse), number, line, mayHaveDecimalCommas }
      else names = namesIn(cells, refuse)
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error
    // The parser reads ahead, so it knows the row better than we do.
    throw new ConfigError({
      file,
      message: `record ${Number(error.records) + 1}, counting the header, ${causeOf(error)}`,
    })
  }
}

async function formatOf(file: string, given?: string): Promise<Options> {
  let head = ''
  for await (head of textChunks(file)) break
  const stated = STATED_DELIMITER.exec(head)?.[1]
  if (stated) return { delimiter: stated, from_line: 2 }
  const header = /^.*[^\s,;].*$/m.exec(head.replace(/"[^"]*"/g, 'x'))?.[0] ?? ''
  const count = (delimiter: string): number => header.split(delimiter).length
  const [likeliest = ',', second = ''] = DELIMITERS.toSorted((a, b) => count(b) - count(a))
  if (!given && count(second) > 1 && count(second) === count(likeliest)) {
    const both = [likeliest, second].map((delimiter) => JSON.stringify(delimiter)).join(' as ')
    throw new ConfigError({ file, line: 1, message: `its header has as many ${both}. Put the names in quotes.` })
  }
  const delimiter = given ?? likeliest
  // Someone who types a space after each comma of the header does so in the rows too.
  return { delimiter, ltrim: header.includes(`${delimiter} `) }
}

function namesIn(cells: string[], refuse: (message: string) => never): string[] {
  const names = cells.map((cell) => cell.trim())
  const repeated = names.find((name, index) => name && names.indexOf(name) < index)
  if (repeated) refuse(`two columns are named "${repeated}"`)
  return names.slice(0, names.findLastIndex(Boolean) + 1)
}

/** A column with no name, such as the index that pandas writes, is left out. */
function fieldsOf(names: string[], cells: string[], number: number, refuse: (message: string) => never): Row['fields'] {
  const count = Math.max(Math.min(cells.length, names.length), cells.findLastIndex((cell) => !isBlank(cell)) + 1)
  if (count !== names.length) {
    const advice =
      count > names.length ? ' Delete any title above the header, and quote values that hold the delimiter.' : ''
    refuse(`row ${number} has ${count} values, and the header has ${names.length}.${advice}`)
  }
  return Object.fromEntries(names.flatMap((name, index) => (name ? [[name, cells[index]]] : [])))
}

function isBlank(cell: string): boolean {
  return !/\S/.test(cell)
}

function causeOf({ code, message }: CsvError): string {
  if (code === 'CSV_QUOTE_NOT_CLOSED') return 'opens a quote that is never closed'
  if (code === 'CSV_MAX_RECORD_SIZE')
    return `is over ${MAX_ROW_BYTES / 2 ** 20} MiB, or opens a quote that it never closes`
  return `cannot be read: ${message}`
}
