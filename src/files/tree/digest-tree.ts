import { toText } from '../byte-paths.ts'
import { digestOf, LITTER } from '../digest.ts'
import type { Tree } from './entry.ts'
import { refsOf, repositoriesIn } from './repository.ts'
import type { SourceEntry } from './source.ts'

/** Marks what tools leave behind, which is staged but may change without changing the task. */
export function markIncidental(tree: Tree<SourceEntry>): void {
  for (const entry of tree) if (entry.path.split('/').some((name) => LITTER.has(name))) entry.incidental = true
}

/**
 * The same in every checkout of a package. It covers what git keeps (contents, links and the executable bit) and empty
 * folders. Text counts with LF line ends, and a repository by its refs.
 */
export function digestTree(tree: Tree<SourceEntry>): string {
  const facts = ({ kind, mode, withLf, target }: SourceEntry): unknown[] =>
    kind === 'file' ? [withLf, (mode & 0o100) !== 0] : [kind, target]
  const name = (path: string): string => toText(path).normalize()
  const own = tree.filter(({ incidental }) => !incidental).map((entry) => [name(entry.path), ...facts(entry)])
  const repositories = repositoriesIn(tree).map((repository) => [name(repository.path), refsOf(repository)])
  return digestOf([own.map((line) => JSON.stringify(line)).sort(), repositories])
}
