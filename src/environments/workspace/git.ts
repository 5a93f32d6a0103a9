import { execFileSync } from 'node:child_process'
import { messageOf } from '../../input/errors.ts'

export const COMMIT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/

/** A git hook sets these for its own repository. And nobody may be there to answer a prompt. */
export const GIT_ENV = {
  GIT_DIR: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
  GIT_ALTERNATE_OBJECT_DIRECTORIES: undefined,
  GIT_TERMINAL_PROMPT: '0',
}

/**
 * Runs git on one repository with none of the user's settings, so that the result is the same everywhere. Its input and
 * output have one character for each byte. It blocks, so it is not for the main thread.
 */
export function plainGit(gitDir: string, args: string[], input = ''): string {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_NO_REPLACE_OBJECTS: '1' }
  try {
    const options = { env, input: Buffer.from(input, 'latin1'), maxBuffer: Infinity, stdio: 'pipe' as const }
    return execFileSync('git', [`--git-dir=${gitDir}`, ...args], options).toString('latin1')
  } catch (error) {
    throw new Error(`git failed: ${String((error as { stderr?: Buffer }).stderr ?? '').trim() || messageOf(error)}`)
  }
}
