import { existsSync, realpathSync } from 'node:fs'
import { basename, join, sep } from 'node:path'
import { ConfigError } from '../input/errors.ts'
import { readUserText } from '../input/user-files.ts'
import { expectedOutput } from './expected-output.ts'
import { type FileSet, readFileSet } from './file-set.ts'
import { type Layout, readLayout } from './layout.ts'
import { readTaskToml, type TaskToml } from './task-toml.ts'

const VERIFIERS = ['test.sh', 'verify.py']
const SOLUTIONS = ['solve.sh', 'solve.py', 'solve.mjs']

/** A Harbor-style task package, read into memory as far as a trial needs it. */
export interface Package extends Omit<TaskToml, 'workdir'>, Layout {
  id: string
  folder: string
  instruction: string
  /** The file that the instruction asks for, relative to the workdir. */
  output: string
  tests: FileSet
  verifier: string
  solution: FileSet
  solver: string | null
}

export function isPackage(folder: string): boolean {
  return existsSync(join(folder, 'task.toml'))
}

export function readPackage(folder: string): Package {
  const toml = readTaskToml(join(folder, 'task.toml'))
  const instructionFile = join(folder, 'instruction.md')
  const instruction = readUserText(instructionFile)
  if (!instruction.trim()) throw new ConfigError({ file: instructionFile, message: 'is empty' })
  const tests = readFileSet(join(folder, 'tests'))
  const verifier = chooseScript(tests, VERIFIERS)
  if (!verifier)
    throw new ConfigError({ file: folder, message: 'has no verifier: add tests/test.sh or tests/verify.py' })

  const environment = join(folder, 'environment')
  const layout = readLayout(environment, instruction, toml)
  const secrets = ['tests', 'solution'].map((name) => join(realpathSync(folder), name, sep))
  for (const [path, { file }] of layout.staged) {
    if (secrets.some((secret) => file.startsWith(secret))) {
      throw new ConfigError({
        file: join(environment, path),
        message: 'is a link into tests/ or solution/, which the agent must not see',
      })
    }
  }
  const solution = readFileSet(join(folder, 'solution'))
  const solver = chooseScript(solution, SOLUTIONS)
  const output = expectedOutput(instruction, layout.workdir, layout.staged)
  return { ...toml, ...layout, id: idOf(folder), folder, instruction, output, tests, verifier, solution, solver }
}

/** The first of these that the set has. We start it however it was saved, so its own mode is left out of the digest. */
function chooseScript(set: FileSet, names: string[]): string | null {
  for (const name of names) {
    const file = set.get(name)
    if (!file) continue
    file.executable = true
    return name
  }
  return null
}

/** The path below the nearest folder named `tasks`, or else the folder's name. */
function idOf(folder: string): string {
  const parts = folder.normalize().split(sep)
  const root = parts.lastIndexOf('tasks', -2)
  return root === -1 ? basename(folder).normalize() : parts.slice(root + 1).join('/')
}
