import { existsSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { ConfigError } from '../contracts/errors.ts'
import { suggest } from '../contracts/validate.ts'
import { holdsRun } from '../evidence/run-folder.ts'
import type { Project } from './project.ts'

const DEFAULT_INCLUDE = ['suites/**/*.{yaml,yml}']
export const NEVER_SUITES: string[] = ['**/node_modules/**', '**/.aec/**']

/** The suites of a file, or only the one named. */
export interface SuiteFile {
  file: string
  name?: string
}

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

/** The files that a command's arguments mean. Each is a file, a folder, a glob, or a suite's name. */
export function chooseSuiteFiles(project: Project, wanted: string[], cwd: string): SuiteFile[] {
  if (wanted.length === 0) {
    const files = findSuiteFiles(project)
    if (files.length > 0 || project.faults.length > 0) return files.map((file) => ({ file }))
    throw new ConfigError(
      `no suites: nothing in ${project.root} matches ${suiteGlobs(project).join(', ')}. Try "aec init".`,
    )
  }
  const chosen = wanted.flatMap((word): SuiteFile[] => {
    const stats = statSync(resolve(cwd, word), { throwIfNoEntry: false })
    if (stats?.isFile()) return [{ file: resolve(cwd, word) }]
    const matched = stats ? matchSuiteFiles(['**/*.{yaml,yml}'], resolve(cwd, word)) : matchSuiteFiles([word], cwd)
    if (matched.length > 0) return matched.map((file) => ({ file }))
    const declared = project.config.suites?.flatMap((suite) => suite?.name ?? []) ?? []
    if (project.file && declared.includes(word)) return [{ file: project.file, name: word }]
    const files = findSuiteFiles(project).filter((file) => file !== project.file)
    const file = files.find((candidate) => stemOf(candidate) === word)
    if (file) return [{ file }]
    throw new ConfigError(
      `"${word}" is no suite file or suite name.${suggest(stemOf(word), [...declared, ...files.map(stemOf)])}`,
    )
  })
  return [...new Map(chosen.map((choice) => [`${choice.file} ${choice.name}`, choice])).values()]
}

/** Composed, since file systems differ in how they store an accent. */
export function stemOf(file: string): string {
  return basename(file)
    .replace(/\.[^.]+$/, '')
    .normalize()
}

function matchSuiteFiles(globs: string[], root: string): string[] {
  const files = globSync(globs, { cwd: root, absolute: true, ignore: NEVER_SUITES, expandDirectories: false })
  return files.filter((file) => !isMaterial(file, root)).sort()
}
