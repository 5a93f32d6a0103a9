import { toBytes } from './byte-paths.ts'

/** A path, but not the tail of a longer one, such as `a/tests`, `$DIR/tests` or `"$(pwd)"/tests`. */
const START = String.raw`(?<![\w./~})\]]|(?<!:)-|(?:\$\w+|[})])["'])`
const END = String.raw`(?![\w-]|\.\w)`

/** New paths by the paths that they replace. Empty where folders can be mounted at their usual paths. */
export type Moves = Record<string, string>

/** Puts the new paths into a text. */
export function relocate(text: string, moves: Moves): string {
  const paths = Object.keys(moves).sort((a, b) => b.length - a.length)
  if (!paths.some((path) => text.includes(path))) return text
  const pattern = new RegExp(`${START}(?:${paths.map(escapePattern).join('|')})${END}`, 'g')
  return text.replace(pattern, (path) => moves[path] ?? path)
}

/** The same for bytes in any encoding. */
export function relocateBytes(bytes: Buffer, moves: Moves): Buffer {
  const pairs = Object.entries(moves).map((pair) => pair.map(toBytes))
  if (pairs.length === 0) return bytes
  return Buffer.from(relocate(bytes.toString('latin1'), Object.fromEntries(pairs)), 'latin1')
}

function escapePattern(path: string): string {
  return path.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
}
