// Runs off the main thread.
import { realpathSync, statSync } from 'node:fs'
import { join, relative } from 'node:path'
import type { Source } from '../../contracts/environment.ts'
import { SIDE_FOLDERS, WORKSPACE } from '../../evidence/work/work.ts'
import { nameOf, onDisk, toText } from '../../files/byte-paths.ts'
import { type Hashes, hasCrlf } from '../../files/line-ends.ts'
import { isWithin } from '../../files/paths.ts'
import { digestTree, markIncidental } from '../../files/tree/digest-tree.ts'
import { folderEntry, sortTree, type Tree } from '../../files/tree/entry.ts'
import type { FolderContents } from '../../files/tree/read-folder.ts'
import { type SourceEntry, shareSource } from '../../files/tree/source.ts'
import { ConfigError } from '../../input/errors.ts'
import { type FilesV1, filesV1 } from './digests-v1.ts'
import { isScoringPath } from './folder.ts'
import { emptyFolder, readSolution, readStepFiles, readTests } from './read-turn.ts'
import { readWorkspace } from './workspace-files.ts'

/** What a verifier finds beside its tests. */
const LOG_FOLDERS = ['logs', 'logs/agent', 'logs/artifacts', 'logs/verifier']

export interface Part {
  source: Source
  digest: string
  /** The real paths outside the package that its links lead to. */
  linked: string[]
}

export interface Scripts extends Part {
  /** The name of the script to start. */
  entry: string
}

/** The files of one step, or of a package that has none. */
export interface TurnFiles {
  tests: Scripts
  solution: Scripts | null
  /** A step's `workdir/`. */
  stepFiles: (Part & { hasSetup: boolean }) | null
}

export interface PackageFiles {
  workspace: Part
  turns: TurnFiles[]
  v1: FilesV1[]
  refusal: string | null
}

/** Which of a package's folders are staged. A recipe reads the others. */
export interface Staging {
  workdir: string
  /** Real paths that are left out. */
  withheld: string[]
  hasWorkspace: boolean
  /** True if `environment/` is staged whole and as it is, as Harbor does for a `docker_image`. */
  isVerbatim: boolean
  turns: { step: string | null; hasTests: boolean }[]
}

export function readPackageFiles(
  folder: string,
  { workdir, withheld, hasWorkspace, isVerbatim, ...staging }: Staging,
): PackageFiles {
  const real = realpathSync(folder)
  const scored = staging.turns.map(({ step, hasTests }) => ({
    step,
    tests: hasTests ? readTests(folder, step) : { ...emptyFolder('tests'), entry: 'test.sh' },
    solution: readSolution(folder, step),
  }))
  const { step, tests } = scored[0] as (typeof scored)[number]
  const verifier = tests.tree.find(({ path }) => path === `tests/${tests.entry}`)?.from?.file
  // No author means a read-only task.toml or a CRLF verifier. Both come from how the package was stored or checked out.
  const makeWritable = (statSync(join(folder, 'task.toml')).mode & 0o200) === 0
  const fixScripts = verifier !== undefined && hasCrlf(onDisk(verifier))

  const options = { at: workdir, makeWritable, fixScripts }
  const turns = scored.map((turn) => ({
    ...turn,
    added: turn.step ? readStepFiles(folder, turn.step, withheld, options) : null,
  }))
  const environment = join(folder, 'environment')
  const workspace = hasWorkspace
    ? readWorkspace(environment, withheld, { ...options, isVerbatim })
    : { ...emptyFolder(WORKSPACE), refusal: null }
  requireNoSecrets(workspace, environment, real)
  for (const { step, added } of turns) if (added) requireNoSecrets(added, `${folder}/steps/${step}/workdir`, real)
  markIncidental(workspace.tree)
  const partOf = ({ tree, followed }: FolderContents, beside: Tree = []): Part => ({
    source: shareSource(sortTree([folderEntry('', 0o700), ...tree, ...beside])),
    digest: digestTree(tree),
    linked: [...followed.values()].filter((path) => !isWithin(path, real)),
  })
  const logFolders = LOG_FOLDERS.map((path) => folderEntry(path))
  const scripts = turns.flatMap(({ tests, solution }) => [...tests.tree, ...(solution?.tree ?? [])])
  const hasRules = scripts.some(({ path }) => nameOf(path) === '.harborignore')
  const hadV1 = hasWorkspace && verifier !== undefined && step === null
  return {
    workspace: partOf(
      workspace,
      Object.entries(SIDE_FOLDERS).map(([path, mode]) => folderEntry(path, mode)),
    ),
    turns: turns.map(({ tests, solution, added }) => ({
      tests: { ...partOf(tests, logFolders), entry: tests.entry },
      solution: solution && { ...partOf(solution), entry: solution.entry },
      stepFiles: added && { ...partOf(added), hasSetup: added.tree.some(({ path }) => path === 'workdir/setup.sh') },
    })),
    v1: hadV1 ? filesV1(folder, tests.entry, hashesByFile([...workspace.tree, ...tests.tree])) : [],
    refusal: hasRules
      ? 'it has a ".harborignore", whose rules are not read. Remove it and the files that it hides'
      : workspace.refusal,
  }
}

/** For files that the agent gets. `real` is the package's real path. */
function requireNoSecrets({ followed }: FolderContents, folder: string, real: string): void {
  for (const [path, target] of followed) {
    if (isWithin(target, real) && isScoringPath(relative(real, target)))
      throw new ConfigError({
        file: join(folder, path),
        message: 'is a link into tests/ or solution/, which the agent must not see',
      })
  }
}

/** Spares version 1 a second read of each large file. One that is held may have been changed, and is small. */
function hashesByFile(entries: SourceEntry[]): Map<string, Hashes> {
  const onDisk = entries.filter(({ from, held }) => from && !held)
  return new Map(
    onDisk.map(({ from, sha256 = '', withLf = '' }) => [toText(from?.file ?? ''), { exact: sha256, withLf }]),
  )
}
