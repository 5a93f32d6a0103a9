import { execFileSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import type { Files, Project } from '../support/project.ts'

/** A repository in a folder of the project. `commit` writes files, commits all that is there, and gives the commit's id. */
export function gitRepository(project: Project, folder: string) {
  mkdirSync(project.path(folder), { recursive: true })
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.invalid', ...args], {
      cwd: project.path(folder),
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim()
  git('init', '--initial-branch=main')
  const commit = (message: string, files: Files = {}) => {
    project.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text])))
    git('add', '--all')
    git('commit', '--allow-empty', '-m', message)
    return git('rev-parse', 'HEAD')
  }
  return { git, commit }
}

/** Shell that prints every object of the workspace's repository, and every file. */
export const EVERYTHING = 'git cat-file --batch-all-objects --batch | tr -d "\\0"; grep -rI "" .'
