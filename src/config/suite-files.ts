import { existsSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { globSync } from 'tinyglobby'
import { holdsRun } from '../evidence/recognise-run.ts'
import type { Project } from './project.ts'

const DEFAULT_INCLUDE = ['suites/**/*.{yaml,yml}']
const PACKAGE_PARTS = ['instruction.md', 'tests/test.sh', 'environment', 'solution', 'steps']
/** Folders that belong to the package manager and to us. */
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
    if (holdsTask(folder) || existsSync(join(folder, 'SKILL.md')) || holdsRun(folder)) return true
  }
  return false
}

/** Other tools have a `task.toml` too, so one with no other part of a package beside it hides nothing. */
function holdsTask(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name))
  return has('task.toml') && PACKAGE_PARTS.some(has)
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
