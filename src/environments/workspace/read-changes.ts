import type { Repository } from '../../contracts/workspace.ts'
import { plainGit } from './git.ts'

/** One file as some commit has it. */
export interface Version {
  blob: string
  /** A byte path. */
  path: string
}

export interface Change {
  now: Version
  /** What it was edited or renamed from. */
  before: Version | null
}

const RECORD = /:\d+ \d+ (\w+) (\w+) (?:R\d*\0([^\0]+)|([A-Z])\d*)\0([^\0]+)\0/g
const DIFF = ['-r', '-z', '--root', '--diff-merges=first-parent', '--no-commit-id', '-M', '-l5000', '--no-rename-empty']

/** Every file that any commit has added, edited or renamed, and then the renames that are only staged. */
export function readChanges({ gitDir }: Repository): Change[] {
  const commits = plainGit(gitDir, ['rev-list', '--all'])
  const hasIndex = plainGit(gitDir, ['ls-files']) !== '' && commits !== ''
  const staged = hasIndex ? plainGit(gitDir, ['diff', '--cached', '--raw', '--no-abbrev', '-z', '-M']) : ''
  const listing = plainGit(gitDir, ['diff-tree', '--stdin', ...DIFF], commits) + staged
  return [...listing.matchAll(RECORD)].flatMap(([, old = '', blob = '', oldPath, status, path = '']) => {
    if (status === 'D') return []
    return { now: { blob, path }, before: status === 'A' ? null : { blob: old, path: oldPath ?? path } }
  })
}
