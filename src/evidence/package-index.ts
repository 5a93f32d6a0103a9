import { posix } from 'node:path'
import {
  MAX_PACKAGE_BYTES,
  MAX_PACKAGE_ENTRIES,
  PACKAGE_INDEX,
  PACKAGE_SCHEMA,
  type PackageEntry,
  type PackageIndex,
} from '../contracts/run-package.ts'
import { isOutput } from './trial-id.ts'

/** A package's entries by path. It throws, before anything is written, unless they are safe to unpack in `room` bytes. */
export function parseIndex(text: string, room: number): Map<string, PackageEntry> {
  const { schema, entries }: PackageIndex = JSON.parse(text)
  if (schema !== PACKAGE_SCHEMA || !Array.isArray(entries))
    throw new Error(`${PACKAGE_INDEX} has the format ${JSON.stringify(schema)}; this release reads "${PACKAGE_SCHEMA}"`)
  if (entries.length > MAX_PACKAGE_ENTRIES) throw new Error('it lists more than 2,000,000 files')
  const index = new Map<string, PackageEntry>()
  let total = 0
  for (const entry of entries) {
    const { path } = entry
    const name = JSON.stringify(path)
    if (typeof path !== 'string' || path.split('/').some((part) => /^\.{0,2}$/.test(part)))
      throw new Error(`the path ${name} could lead out of the run`)
    if (index.has(path)) throw new Error(`${name} is listed twice`)
    if (entry.kind !== 'file' && !isOutput(path)) throw new Error(`${name} is not a file, nor in an agent's output`)
    if (entry.kind === 'file') total += entry.bytes >= 0 ? Number(entry.bytes) : Infinity
    index.set(path, entry)
  }
  if (total > MAX_PACKAGE_BYTES) throw new Error('it would unpack to more than 64 GiB')
  if (total > room) throw new Error(`it would unpack to ${total} bytes, which TMPDIR has no room for`)
  for (const path of index.keys()) {
    for (let above = posix.dirname(path); above !== '.'; above = posix.dirname(above))
      if (index.get(above)?.kind === 'link') throw new Error(`${JSON.stringify(path)} lies below a link`)
  }
  return index
}
