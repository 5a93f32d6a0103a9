import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { WORKSPACE } from '../../evidence/work/work.ts'
import { nameOf, onDisk, statsOf, toText } from '../../files/byte-paths.ts'
import { dockerIgnores } from '../../files/docker-ignore.ts'
import { isWithin, look } from '../../files/paths.ts'
import { folderEntry } from '../../files/tree/entry.ts'
import { type FolderContents, type ReadOptions, readFolder } from '../../files/tree/read-folder.ts'
import { withheldInHistory, withholding } from '../../files/withholding.ts'
import { IMAGE_FILES } from './docker-files.ts'

const NESTED = /^workspace(\/|$)/

/** Reads what a package's workspace starts with. `withheld` are the real paths that treatments name. */
export function readWorkspace(
  environment: string,
  withheld: string[],
  { isVerbatim, ...options }: Omit<ReadOptions, 'top' | 'place'> & { isVerbatim: boolean },
): FolderContents & { refusal: string | null } {
  if (!look(environment)?.isDirectory()) return { tree: [folderEntry(WORKSPACE)], followed: new Map(), refusal: null }
  const root = realpathSync(environment)
  const isWithheld = withholding(withheld)
  // A repository is staged as it is: anything else would show in `git status`.
  const layout = isVerbatim || existsSync(join(root, '.git', 'HEAD')) ? (path: string) => path : packageLayout(root)
  const place = (path: string, real: string): string | null =>
    nameOf(path) === '.aec' || pointsToOuterRepository(real, root) || isWithheld(real) ? null : layout(path)
  const contents = readFolder(environment, { ...options, top: WORKSPACE, place })
  const inHistory = withheldInHistory(withheld, contents.tree)
  const refusal =
    inHistory && `${inHistory} belongs to a treatment, but every arm could read it in the workspace's git history`
  return { ...contents, refusal: refusal ?? null }
}

/** The package format's own rules: it stages no image's recipe and no skill, and `workspace/` is the workspace too. */
function packageLayout(root: string): (path: string) => string | null {
  const isIgnored = dockerIgnores(root)
  const isSkill = (path: string): boolean => /^skills(\/[^/]+)?$/.test(path) && existsSync(join(root, path, 'SKILL.md'))
  const hasNested = look(join(root, 'workspace'))?.isDirectory()
  return (path) => {
    if (path === '.dockerignore' || IMAGE_FILES.includes(path) || isSkill(toText(path)) || isIgnored(toText(path)))
      return null
    return hasNested ? path.replace(NESTED, '') : path
  }
}

/** A submodule's or a worktree's `.git` is a file that names a folder of the outer repository, which no trial has. */
function pointsToOuterRepository(real: string, root: string): boolean {
  if (nameOf(real) !== '.git' || !statsOf(real)?.isFile()) return false
  const target = /^gitdir: (.+)/.exec(readFileSync(onDisk(real), 'utf8'))?.[1]?.trim()
  return target !== undefined && (target.startsWith('/') || !isWithin(resolve(dirname(toText(real)), target), root))
}
