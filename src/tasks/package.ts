import { existsSync, realpathSync } from 'node:fs'
import { basename, join, sep } from 'node:path'
import { ConfigError } from '../contracts/errors.ts'
import { readUserText } from '../contracts/user-files.ts'
import { expectedOutput } from './expected-output.ts'
import { type FileSet, readFileSet } from './file-set.ts'
import { readTaskToml, type TaskToml } from './task-toml.ts'

const VERIFIERS = ['test.sh', 'verify.py']
const SOLUTIONS = ['solve.sh', 'solve.py', 'solve.mjs']
/** What describes the image, or belongs to a treatment, and so is never staged. */
const UNSTAGED = /^(Dockerfile|docker-compose\.ya?ml|\.dockerignore|skills|workspace)(\/|$)/

/** A Harbor-style task package, read into memory as far as a trial needs it. */
export interface Package extends TaskToml {
  id: string
  folder: string
  instruction: string
  /** Where the agent works, as it sees the path in a sandbox. */
  workdir: string
  /** The file that the instruction asks for, relative to the workdir. */
  output: string
  staged: FileSet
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
  const verifier = VERIFIERS.find((name) => tests.has(name))
  if (!verifier)
    throw new ConfigError({ file: folder, message: 'has no verifier: add tests/test.sh or tests/verify.py' })

  const environment = join(folder, 'environment')
  const staged: FileSet = new Map([
    ...readFileSet(environment, (path) => UNSTAGED.test(path)),
    ...readFileSet(join(environment, 'workspace')),
  ])
  for (const [path, { file }] of staged) {
    if (['tests', 'solution'].some((secret) => file.startsWith(join(realpathSync(folder), secret, sep)))) {
      throw new ConfigError({
        file: join(environment, path),
        message: 'is a link into tests/ or solution/, which the agent must not see',
      })
    }
  }
  const solution = readFileSet(join(folder, 'solution'))
  const solver = SOLUTIONS.find((name) => solution.has(name)) ?? null
  const workdir = '/workspace'
  const output = expectedOutput(instruction, workdir, staged)
  return { ...toml, id: idOf(folder), folder, instruction, workdir, output, staged, tests, verifier, solution, solver }
}

/** The path below the nearest folder named `tasks`, or else the folder's name. */
function idOf(folder: string): string {
  const parts = folder.normalize().split(sep)
  const root = parts.lastIndexOf('tasks', -2)
  return root === -1 ? basename(folder).normalize() : parts.slice(root + 1).join('/')
}
