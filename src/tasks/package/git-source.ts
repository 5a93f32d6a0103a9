import { closeSync } from 'node:fs'
import { mkdir, mkdtemp } from 'node:fs/promises'
import { join } from 'node:path'
import { execa } from 'execa'
import { cachePart, putInPlace } from '../../environments/image/build/cache.ts'
import { lockFolder, useFolder } from '../../environments/image/build/folder-lock.ts'
import { COMMIT_ID, GIT_ENV } from '../../environments/workspace/git.ts'
import { digestOf } from '../../files/digest.ts'
import { removeTreeAsync } from '../../files/remove-tree.ts'
import { ConfigError } from '../../input/errors.ts'

/** The files are as they were committed, whatever the user's settings are. */
const SETTINGS = ['core.autocrlf=false', 'core.eol=lf', 'core.symlinks=true'].flatMap((setting) => ['-c', setting])

/** The commit that a ref names now. Only a tag or a branch needs the repository to answer. */
export async function resolveRef(url: string, ref: string): Promise<string> {
  if (COMMIT_ID.test(ref)) return ref
  const listing = await git(url, '.', 'ls-remote', '--', url, ref, `${ref}^{}`)
  const commits = new Map(listing.split('\n').map((line) => line.split('\t').reverse() as [string, string]))
  const names = [ref, `refs/tags/${ref}`, `refs/heads/${ref}`].flatMap((name) => [`${name}^{}`, name])
  const commit = names.map((name) => commits.get(name)).find(Boolean)
  if (!commit) throw new ConfigError(`${url} has no tag or branch "${ref}". To name a commit, give its whole id`)
  return commit
}

/** The folder that holds a commit's files, with no history. It is fetched if the cache lacks it. */
export async function fetchCommit(url: string, commit: string): Promise<string> {
  const cache = await cachePart('git')
  const entry = join(cache, digestOf([url, commit]).slice(0, 32))
  // A package at the top of a repository takes its id from this.
  const name = /(\w[\w.-]*?)(\/?\.git)?\/*$/.exec(url)?.[1] ?? 'repository'
  while (!(await useFolder(entry))) {
    const scratch = await mkdtemp(join(cache, '.fetch-'))
    const lock = await lockFolder(scratch, 'alone')
    if (lock === null) continue
    try {
      const files = join(scratch, 'entry', name)
      await mkdir(files, { recursive: true })
      await git(url, scratch, 'init', '--quiet', `--object-format=${commit.length === 40 ? 'sha1' : 'sha256'}`)
      await git(url, scratch, 'remote', 'add', '--', 'origin', url)
      await git(url, scratch, 'fetch', '--quiet', '--depth=1', '--no-tags', '--no-recurse-submodules', 'origin', commit)
      await git(url, scratch, 'read-tree', `${commit}^{commit}`)
      await git(url, scratch, 'checkout-index', '--all', `--prefix=${files}/`)
      await putInPlace(join(scratch, 'entry'), entry)
    } finally {
      await removeTreeAsync(scratch)
      closeSync(lock)
    }
  }
  return join(entry, name)
}

async function git(url: string, cwd: string, ...args: string[]): Promise<string> {
  const result = await execa('git', [...SETTINGS, ...args], { cwd, env: GIT_ENV, stdin: 'ignore', reject: false })
  if (result.failed) throw new ConfigError(`git cannot fetch ${url}: ${result.stderr.trim() || result.shortMessage}`)
  return result.stdout
}
