import { randomBytes } from 'node:crypto'
import {
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import { holdsRun } from '../evidence/recognise-run.ts'
import { findRun, RUN_FILES, runsFolder } from '../evidence/run-folder.ts'
import { look } from '../files/paths.ts'
import { ConfigError, messageOf } from '../input/errors.ts'

export function newRunId(): string {
  return `${new Date()
    .toISOString()
    .replace(/[-:]|\.\d+Z/g, '')
    .replace('T', '-')}-${randomBytes(3).toString('hex')}`
}

/** The folder for a run. Resuming into an `out` that holds no run yet starts one, so that one command serves a retried job. */
export function chooseFolder(root: string, runId: string, out: string | undefined, resume: boolean | string): string {
  const named = typeof resume === 'string' ? resume : out
  if (resume && named && look(named)?.isFile())
    throw new ConfigError({
      file: named,
      message: 'is a file. Unpack a package with "aec merge", and resume that folder.',
    })
  if (typeof resume === 'string') return findRun(root, resume)
  if (resume && !out) {
    if (holdsRun(join(runsFolder(root), 'latest'))) return findRun(root)
    throw new ConfigError(`there is no run to resume in ${runsFolder(root)}. Give its folder with --out or AEC_OUT.`)
  }
  const folder = out ? resolve(out) : join(runsFolder(root), runId)
  try {
    mkdirSync(folder, { recursive: true })
  } catch (error) {
    throw new ConfigError({ file: folder, message: `cannot hold the run: ${messageOf(error)}` })
  }
  return folder
}

export function refuseToOverwrite(folder: string): void {
  if (holdsRun(folder)) {
    throw new ConfigError({
      file: folder,
      message: 'already holds a run. Choose another folder, or continue it with --resume or AEC_RESUME=1.',
    })
  }
  const taken = RUN_FILES.find(
    (name) => existsSync(join(folder, name)) && !(name === 'trials' && isEmpty(join(folder, name))),
  )
  if (taken) throw new ConfigError({ file: folder, message: `already holds a ${taken}, which the run would overwrite` })
}

export function keepOutOfGit(root: string): void {
  inRunsFolder(root, (runs) => writeFileSync(join(dirname(runs), '.gitignore'), '*\n'))
}

/** Points `.aec/runs/latest` at a run. */
export function markLatest(root: string, folder: string, runId: string): void {
  inRunsFolder(root, (runs) => {
    symlinkSync(relative(realpathSync(runs), realpathSync(folder)), join(runs, `.latest-${runId}`))
    renameSync(join(runs, `.latest-${runId}`), join(runs, 'latest'))
  })
}

function inRunsFolder(root: string, write: (runs: string) => void): void {
  try {
    mkdirSync(runsFolder(root), { recursive: true })
    write(runsFolder(root))
  } catch {
    // A read-only project can still run into a folder elsewhere.
  }
}

/** A run that was killed as it began may have left this folder and no manifest. */
function isEmpty(folder: string): boolean {
  return statSync(folder).isDirectory() && readdirSync(folder).length === 0
}
