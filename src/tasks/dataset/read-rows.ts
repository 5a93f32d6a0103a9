import { extname } from 'node:path'
import { look } from '../../files/paths.ts'
import { ConfigError, messageOf } from '../../input/errors.ts'
import { isObject, isWritable } from '../../input/json.ts'
import { jsonFault } from '../../input/json-fault.ts'
import { importUserModule, readUserText } from '../../input/user-files.ts'
import { MAX_ROW_BYTES, type Row } from './row.ts'
import { textChunks } from './text-chunks.ts'

const MIB = 2 ** 20
/** These formats are read whole. */
const MAX_JSON_BYTES = 256 * MIB
const MAX_YAML_BYTES = 16 * MIB

export interface DataSet {
  rows: AsyncIterable<Row> | Iterable<Row>
  /** Its file, and what a module imports. */
  files: string[]
}

const READERS: Record<string, (file: string) => DataSet['rows'] | Promise<DataSet['rows']>> = {
  '.jsonl': readLines,
  '.ndjson': readLines,
  '.json': (file) => rowsIn(parseJsonAt(readUserText(file, MAX_JSON_BYTES), file, 1), file),
  '.csv': async (file) => (await import('./table.ts')).readTable(file),
  '.tsv': async (file) => (await import('./table.ts')).readTable(file, '\t'),
  '.yaml': readYaml,
  '.yml': readYaml,
}

/** The format goes by the file's ending. A fault in a row is thrown when that row is reached. */
export async function openDataSet(file: string): Promise<DataSet> {
  const ending = extname(file).toLowerCase()
  if (!look(file)?.isFile()) throw new ConfigError(`the data set does not exist (looked at ${file})`)
  if (/^\.[cm]?[jt]s$/.test(ending)) {
    const { value, files } = await importUserModule(file)
    return { rows: readModule(value, file), files }
  }
  const read = READERS[ending]
  if (read) return { rows: await read(file), files: [file] }
  const endings = Object.keys(READERS).join(', ')
  throw new ConfigError({ file, message: `is in no known format. Save it as one of ${endings}, or write a module.` })
}

export function rowsIn(list: unknown, file?: string, lineOf?: (index: number) => number | undefined): Row[] {
  if (!Array.isArray(list)) throw new ConfigError({ file, message: 'must hold a list of rows' })
  return list.map((fields, index) => rowOf(fields, index + 1, file, lineOf?.(index)))
}

function rowOf(fields: unknown, number: number, file?: string, line?: number): Row {
  if (isObject(fields) && isWritable(fields)) return { fields, number, line }
  const cause = isObject(fields)
    ? 'is nested too deeply, or has a number that is not finite'
    : 'is not a mapping of fields'
  throw new ConfigError({ file, line, message: `row ${number} ${cause}` })
}

async function* readLines(file: string): AsyncGenerator<Row> {
  let rest = ''
  let line = 0
  let number = 0
  const read = function* (texts: string[]): Generator<Row> {
    for (const text of texts) {
      line++
      if (number === 0 && /^\s*[[{]\s*$/.test(text))
        throw new ConfigError({
          file,
          line,
          message: 'must have one whole row on each line. Name a list of rows .json.',
        })
      if (/\S/.test(text)) yield rowOf(parseJsonAt(text.trim(), file, line), ++number, file, line)
    }
  }
  for await (const chunk of textChunks(file)) {
    const texts = chunk.split('\n')
    texts[0] = rest + texts[0]
    if (texts[0].length > MAX_ROW_BYTES)
      throw new ConfigError({ file, line: line + 1, message: `row ${number + 1} is over ${MAX_ROW_BYTES / MIB} MiB` })
    rest = texts.pop() ?? ''
    yield* read(texts)
  }
  yield* read([rest])
}

function parseJsonAt(text: string, file: string, firstLine: number): unknown {
  try {
    return JSON.parse(text)
  } catch (error) {
    const { line, column, message } = jsonFault(text, error)
    throw new ConfigError({ file, line: line && firstLine + line - 1, column, message: `is not JSON: ${message}` })
  }
}

async function readYaml(file: string): Promise<Row[]> {
  const { readYamlRows } = await import('../../input/yaml.ts')
  const { value, locate } = readYamlRows(file, MAX_YAML_BYTES)
  return rowsIn(value, file, (index) => locate([index]).line)
}

/** It exports rows, or a function that gives them. Either may be a generator. */
async function* readModule(exported: unknown, file: string): AsyncGenerator<Row> {
  let number = 0
  try {
    const rows = await (typeof exported === 'function' ? exported() : exported)
    if (typeof rows !== 'object' || !(rows?.[Symbol.iterator] ?? rows?.[Symbol.asyncIterator]))
      throw new ConfigError({ file, message: 'must export rows, or a function that gives them, as its default' })
    // As JSON, since a generator may change one object again and again.
    for await (const row of rows) yield rowOf(JSON.parse(JSON.stringify(row) ?? 'null'), ++number, file)
  } catch (error) {
    throw error instanceof ConfigError
      ? error
      : new ConfigError({ file, message: `at row ${number + 1}: ${messageOf(error)}` })
  }
}
