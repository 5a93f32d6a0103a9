import type { Bind, Isolation } from '../contracts/isolation.ts'

/** A path, but not the tail of a longer one, such as `a/tests`, `$DIR/tests` or `"$(pwd)"/tests`. */
const START = String.raw`(?<![\w./~})\]]|(?<!:)-|(?:\$\w+|[})])["'])`
const END = String.raw`(?![\w-]|\.\w)`

/** Where a mode cannot mount a folder at its usual path, turns that path into the host's in instructions and scripts. */
export function pathRewriter(isolation: Isolation, binds: Bind[]): (text: string) => string {
  if (isolation.mapsPaths) return (text) => text
  const hosts = new Map(binds.map(({ at, host }) => [at ?? host, host]))
  const paths = [...hosts.keys()].sort((a, b) => b.length - a.length).map(literalPattern)
  const pattern = new RegExp(`${START}(?:${paths.join('|')})${END}`, 'g')
  return (text) => text.replace(pattern, (path) => hosts.get(path) ?? path)
}

export function literalPattern(path: string): string {
  return path.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
}
