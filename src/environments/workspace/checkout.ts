// Runs off the main thread.
import { appendFileSync, copyFileSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Repository } from '../../contracts/workspace.ts'
import { digestOf } from '../../files/digest.ts'
import { ancestors } from '../../files/paths.ts'
import { removeTree } from '../../files/remove-tree.ts'
import { type Shared, unshareCached } from '../../files/shared.ts'
import { filterHistory } from './filter-history.ts'
import { type HiddenInRepository, keyOf } from './find-hidden.ts'
import { plainGit } from './git.ts'
import type { Version } from './read-changes.ts'

const BRANCH = 'refs/heads/main'
/** The agent can commit. And a copy's files have other inodes, which must not make git read them all again. */
const SETTINGS = `[user]
\tname = Agent
\temail = agent@example.invalid
[core]
\tcheckStat = minimal
\ttrustctime = false
`

export interface CheckoutOrder {
  repository: Repository
  commit: string
  hidden: Shared<HiddenInRepository> | null
  /** A folder for temporary files. */
  scratch: string
}

/** Covers what `checkOut` makes. A hidden file that is not in this commit's history does not change it. */
export function digestCheckout(order: CheckoutOrder): string {
  const removed = order.hidden ? withBranch(order, (gitDir) => filtered(gitDir, order).removed) : []
  return digestOf([order.commit, removed, existsSync(join(order.repository.commonDir, 'shallow'))])
}

/**
 * Makes a new repository in `folder`. It gets its objects by a fetch of one branch, so it holds nothing that the commit
 * does not lead to: no later object, and no tag, reflog, remote or alternate.
 */
export function checkOut(order: CheckoutOrder, folder: string): void {
  const gitDir = join(folder, '.git')
  mkdirSync(folder, { recursive: true })
  const git = (...args: string[]): string =>
    plainGit(gitDir, [`--work-tree=${folder}`, '-c', 'core.logAllRefUpdates=false', ...args])
  plainGit(gitDir, [...initArguments(order.repository), '--bare'])
  git('config', 'core.bare', 'false')
  appendFileSync(join(gitDir, 'config'), SETTINGS)
  withBranch(order, (source) => {
    const history = order.hidden && filtered(source, order)
    if (history?.removed.length) plainGit(source, ['fast-import', '--quiet', '--force'], history.stream)
    const only = ['--no-tags', '--no-write-fetch-head', '--no-auto-gc', '--no-recurse-submodules']
    git('fetch', '--quiet', '--keep', '--update-shallow', '--update-head-ok', ...only, source, `${BRANCH}:${BRANCH}`)
  })
  git('read-tree', '--reset', '-u', 'HEAD')
}

/** Calls `use` with a repository of our own that borrows the user's objects, and has the commit as its only branch. */
function withBranch<Result>({ repository, commit, scratch }: CheckoutOrder, use: (gitDir: string) => Result): Result {
  const gitDir = mkdtempSync(join(scratch, 'git-'))
  try {
    plainGit(gitDir, [...initArguments(repository), '--bare'])
    writeFileSync(join(gitDir, 'objects/info/alternates'), `${join(repository.commonDir, 'objects')}\n`)
    const shallow = join(repository.commonDir, 'shallow')
    if (existsSync(shallow)) copyFileSync(shallow, join(gitDir, 'shallow'))
    plainGit(gitDir, ['update-ref', BRANCH, commit])
    return use(gitDir)
  } finally {
    removeTree(gitDir)
  }
}

function initArguments({ objectFormat }: Repository): string[] {
  return ['init', '--quiet', '--template=', '--initial-branch=main', `--object-format=${objectFormat}`]
}

function filtered(gitDir: string, order: CheckoutOrder): ReturnType<typeof filterHistory> {
  const { places, versions, contents } = unshareCached(order.hidden as Shared<HiddenInRepository>)
  const isAtHiddenPlace = (file: Version): boolean =>
    versions.has(keyOf(file)) || ancestors(file.path).some((above) => places.has(above))
  // Hidden tests often come with files that the commit has itself, at the path where they will be laid. Those stay.
  const isOwn = (file: Version): boolean => {
    const inner = contents.get(file.blob) ?? [null]
    return !inner.includes(null) && inner.some((path) => `/${path}`.endsWith(`/${file.path}`)) && !isAtHiddenPlace(file)
  }
  const listing = plainGit(gitDir, ['ls-tree', '-r', '-z', BRANCH])
  const files = [...listing.matchAll(/\d+ blob (\w+)\t([^\0]+)\0/g)].map(([, blob = '', path = '']) => ({ blob, path }))
  const own = new Set(files.filter(isOwn).map(({ blob }) => blob))
  const stream = plainGit(gitDir, ['fast-export', '--no-data', '--reencode=no', BRANCH])
  return filterHistory(stream, (file) => isAtHiddenPlace(file) || (contents.has(file.blob) && !own.has(file.blob)))
}
