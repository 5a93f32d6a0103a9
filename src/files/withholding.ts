// Keeps what treatments name out of a tree that every arm gets. `withheld` are real paths.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { onDisk, statsOf, toText } from './byte-paths.ts'
import { hashBothWays } from './line-ends.ts'
import { isWithin } from './paths.ts'
import type { Tree } from './tree/entry.ts'
import { holdsBlob, repositoriesIn } from './tree/repository.ts'
import type { SourceEntry } from './tree/source.ts'

/** True for what a treatment names, and for another copy of one of its skills. */
export function withholding(withheld: string[]): (real: string) => boolean {
  if (withheld.length === 0) return () => false
  const skillFiles = textsOf(withheld).filter((file) => file.endsWith('/SKILL.md'))
  const skills = new Set(skillFiles.map((file) => hashBothWays(realpathSync(file)).withLf))
  return (real) => {
    if (withheld.some((path) => isWithin(toText(real), path))) return true
    const isFolder = skills.size > 0 && statsOf(real)?.isDirectory()
    return Boolean(
      isFolder && statsOf(`${real}/SKILL.md`)?.isFile() && skills.has(hashBothWays(onDisk(`${real}/SKILL.md`)).withLf),
    )
  }
}

/** A treatment's file that a git repository in this tree holds in its history. */
export function withheldInHistory(withheld: string[], tree: Tree<SourceEntry>): string | undefined {
  const repositories = repositoriesIn(tree)
  if (repositories.length === 0) return undefined
  return textsOf(withheld).find((file) => repositories.some((repository) => holdsBlob(repository, readFileSync(file))))
}

function textsOf(withheld: string[]): string[] {
  return withheld.map((path) => (statSync(path).isDirectory() ? join(path, 'SKILL.md') : path)).filter(existsSync)
}
