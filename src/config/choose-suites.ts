import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { ConfigError } from '../input/errors.ts'
import { suggest } from '../input/validate.ts'
import { declareFile } from './declaration.ts'
import type { Project } from './project.ts'
import { findSuiteFiles, matchSuiteFiles, stemOf, suiteGlobs } from './suite-files.ts'

/** The suites of a file, or only the one named. */
export interface SuiteFile {
  file: string
  name?: string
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
    return [suiteNamed(project, word)]
  })
  return [...new Map(chosen.map((choice) => [`${choice.file} ${choice.name}`, choice])).values()]
}

/** By its name, or else by its file's. */
function suiteNamed(project: Project, word: string): SuiteFile {
  const files = findSuiteFiles(project)
  const suites = files.flatMap((file) => declareFile(project, file, []).map(({ name }) => ({ file, name })))
  const named = suites.find(({ name }) => name === word)
  const file = files.find((file) => file !== project.file && stemOf(file) === word)
  if (named) return named
  if (file) return { file }
  const names = suites.map(({ name }) => name)
  throw new ConfigError(`"${word}" is no suite file or suite name.${suggest(stemOf(word), names)}`)
}
