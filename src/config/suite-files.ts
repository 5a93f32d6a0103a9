import { existsSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { globSync } from 'tinyglobby'
import { holdsRun } from '../evidence/run-folder.ts'
import type { Project } from './project.ts'

const DEFAULT_INCLUDE = ['suites/**/*.{yaml,yml}']
export const NEVER_SUITES: string[] = ['**/node_modules/**', '**/.aec/**']

export function suiteGlobs(project: Project): string[] {
  return project.config.include ?? DEFAULT_INCLUDE
}

/** Every file that declares suites: those that `include` matches, and the config if it has some. */
export function findSuiteFiles(project: Project): string[] {
  const files = matchSuiteFiles(suiteGlobs(project), project.root).filter((file) => file !== project.file)
  return project.file && project.config.suites?.length ? [project.file, ...files] : files
}

/** True for a file of a task package, a skill or a run, which is never a suite or a test. */
export function isMaterial(file: string, root: string): boolean {
  for (let folder = dirname(file); folder !== root && folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, 'task.toml')) || existsSync(join(folder, 'SKILL.md')) || holdsRun(folder)) return true
  }
  return false
}

/** Composed, since file systems differ in how they store an accent. */
export function stemOf(file: string): string {
  return basename(file)
    .replace(/\.[^.]+$/, '')
    .normalize()
}

export function matchSuiteFiles(globs: string[], root: string): string[] {
  const files = globSync(globs, { cwd: root, absolute: true, ignore: NEVER_SUITES, expandDirectories: false })
  return files.filter((file) => !isMaterial(file, root)).sort()
}
