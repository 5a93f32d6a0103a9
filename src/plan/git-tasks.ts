import { existsSync, realpathSync } from 'node:fs'
import { relative } from 'node:path'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { absolute } from '../files/absolute.ts'
import { isWithin, look } from '../files/paths.ts'
import { walk } from '../files/walk.ts'
import { ConfigError } from '../input/errors.ts'
import { fetchCommit, resolveRef } from '../tasks/package/git-source.ts'
import { isRemote } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

/** The folder that holds an entry's repository at its ref, and the entry's path in it. */
export async function checkOut(entry: TaskEntry, planning: SuitePlanning): Promise<{ folder: string; path: string }> {
  const { git, ref, path = '.' } = entry
  if (git === undefined) throw new ConfigError('"ref" needs "git", the repository')
  if (ref === undefined) throw new ConfigError('"git" needs "ref": a commit, a tag or a branch')
  if (/^[/~]|(^|\/)\.\.(\/|$)/.test(path))
    throw new ConfigError(`with "git", "path" must lie in the repository, and "${path}" does not`)
  const url = isRemote(git) ? git : absolute(planning.declaration.folderOf('tasks'), git)
  const commit = await planning.shared.once(`ref ${url} ${ref}`, () => resolveRef(url, ref))
  if (commit !== ref)
    planning.notices.add(`"${ref}" of ${git} can move. To keep today's tasks, write "ref: ${commit}".`)
  const folder = realpathSync(await planning.shared.once(`commit ${url} ${commit}`, () => fetchCommit(url, commit)))
  // It holds the solutions of other tasks too.
  planning.hidden.add(folder)
  return { folder, path }
}

/** A package's links are followed, and nobody has read this one. It must not get at the user's own files that way. */
export function refuseLinksOut(folder: string, repository: string, seen: Set<string> = new Set()): void {
  const real = realpathSync(folder)
  if (!isWithin(real, repository)) {
    const link = relative(repository, folder)
    throw new ConfigError(
      `${link} is a link out of its repository, to ${real}. If that is right, clone the repository and name it by "path" alone`,
    )
  }
  if (seen.has(real) || !look(real)?.isDirectory()) return
  seen.add(real)
  for (const { file, dirent } of walk(real))
    if (dirent.isSymbolicLink() && existsSync(file)) refuseLinksOut(file, repository, seen)
}
