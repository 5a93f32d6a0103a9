// Finds a suite's repository and its commits, while the plan is made.
import { closeSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { execa } from 'execa'
import pLimit from 'p-limit'
import type { Repository } from '../../contracts/workspace.ts'
import { digestOf } from '../../files/digest.ts'
import { look, trace } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { lockFolder } from '../image/build/folder-lock.ts'
import { cachedFolder } from './cached-folder.ts'
import { COMMIT_ID, GIT_ENV } from './git.ts'

const BRANCHES_AND_TAGS = ['+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*']
const inTurn = pLimit(4)

export interface FoundRepository extends Repository {
  /** The user's folders that hold its files or its history. */
  places: string[]
  /** The commit that a ref names, if any. */
  resolve(ref: string): Promise<string | null>
}

/** A repository or a bundle, by its absolute path. */
export async function openPath(path: string, label: string): Promise<FoundRepository> {
  const stats = look(path)
  if (!stats) throw new ConfigError(`the repository ${label} does not exist`)
  if (!stats.isDirectory()) {
    const clone = await cloneOf(path, label, '--mirror', [stats.size, stats.mtimeMs])
    return { ...clone, places: [path], resolve: (ref) => commitIn(clone, ref) }
  }
  const repository = await describe(trace(path).real, label)
  const { gitDir, commonDir } = repository
  const trees = await git(label, [`--git-dir=${gitDir}`, 'worktree', 'list', '--porcelain'])
  const stores = await git(label, [`--git-dir=${gitDir}`, 'count-objects', '--verbose'])
  const others = [...`${trees}\n${stores}`.matchAll(/^(?:worktree|alternate:) (\/.+)/gm)].map(([, place = '']) => place)
  return { ...repository, places: [path, commonDir, ...others], resolve: (ref) => commitIn(repository, ref) }
}

/** A repository elsewhere. It is asked only for a commit that our clone lacks, and for a name that can move. */
export async function openUrl(url: string): Promise<FoundRepository> {
  const clone = await cloneOf(url, url, '--bare', [])
  const fetch = async (refspecs: string[]): Promise<void> => {
    // Runs side by side share the clone, and git would refuse the second.
    const lock = await lockFolder(clone.gitDir, 'alone')
    const args = [`--git-dir=${clone.gitDir}`, 'fetch', '--quiet', '--prune', '--no-auto-gc', '--', url, ...refspecs]
    await git(url, args).finally(() => lock !== null && closeSync(lock))
  }
  let updated: Promise<void> | undefined
  const oneAtATime = pLimit(1)
  return {
    ...clone,
    places: [],
    async resolve(ref) {
      const known = isPinned(ref) && (await commitIn(clone, ref))
      if (known) return known
      updated ??= fetch(BRANCHES_AND_TAGS)
      await updated
      const found = await commitIn(clone, ref)
      const [id = ''] = ref.split(/[~^]/)
      if (found || !COMMIT_ID.test(id)) return found
      // A commit may be on no branch, as a pull request's is.
      await oneAtATime(() => fetch([`+${id}:refs/commits/${id}`]))
      return commitIn(clone, ref)
    },
  }
}

/** True for a commit's id, or a way back from one. */
export function isPinned(ref: string): boolean {
  return /^[0-9a-f]{7,64}([~^]\d*)*$/.test(ref)
}

async function cloneOf(from: string, label: string, how: string, version: unknown[]): Promise<Repository> {
  const entry = await cachedFolder('clones', digestOf([from, version]), async (made) => {
    await git(label, ['clone', '--quiet', how, '--template=', '--', from, join(made, 'git')])
  })
  return describe(join(entry, 'git'), label)
}

async function describe(folder: string, label: string): Promise<Repository> {
  const asked = ['rev-parse', '--absolute-git-dir', '--git-common-dir', '--show-object-format']
  // A folder inside a repository must not stand for the whole.
  const answer = await git(label, ['-C', folder, ...asked], { GIT_CEILING_DIRECTORIES: dirname(folder) })
  const [gitDir = '', common = '', objectFormat = ''] = answer.split('\n')
  return { label, gitDir, commonDir: resolve(folder, common), objectFormat }
}

async function commitIn({ gitDir }: Repository, ref: string): Promise<string | null> {
  const args = [`--git-dir=${gitDir}`, 'rev-parse', '--quiet', '--verify', '--end-of-options', `${ref}^{commit}`]
  const env = { ...GIT_ENV, GIT_NO_REPLACE_OBJECTS: '1' }
  const { stdout, failed } = await inTurn(() => execa('git', args, { env, stdin: 'ignore', reject: false }))
  return !failed && COMMIT_ID.test(stdout) ? stdout : null
}

/** With the user's settings, which may hold the way to the repository. */
async function git(label: string, args: string[], env = {}): Promise<string> {
  const result = await execa('git', args, { env: { ...GIT_ENV, ...env }, stdin: 'ignore', reject: false })
  if (result.failed) throw new ConfigError(`git cannot read ${label}: ${result.stderr?.trim() || result.shortMessage}`)
  return result.stdout
}
