// Runs off the main thread.
import { readFileSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { Source } from '../../contracts/environment.ts'
import { SIDE_FOLDERS, WORKSPACE } from '../../evidence/work/work.ts'
import { nameOf, toText } from '../../files/byte-paths.ts'
import { LITTER } from '../../files/digest.ts'
import type { Hashes } from '../../files/line-ends.ts'
import { isWithin, look } from '../../files/paths.ts'
import { digestTree, markIncidental } from '../../files/tree/digest-tree.ts'
import { folderEntry, sortTree, type Tree } from '../../files/tree/entry.ts'
import { type FolderContents, readFolder } from '../../files/tree/read-folder.ts'
import { type SourceEntry, shareSource } from '../../files/tree/source.ts'
import { ConfigError } from '../../input/errors.ts'
import { type FilesV1, filesV1 } from './digests-v1.ts'
import { readWorkspace } from './workspace-files.ts'

const VERIFIERS = ['test.sh', 'verify.py']
const SOLUTIONS = ['solve.sh', 'solve.py', 'solve.mjs']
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

export interface PackageFiles {
  workspace: Part
  tests: Scripts
  solution: Scripts | null
  v1: FilesV1[]
  refusal: string | null
}

/** Which of a package's folders are staged. A recipe reads the others. */
export interface Staging {
  workdir: string
  /** Real paths that are left out. */
  withheld: string[]
  hasWorkspace: boolean
  hasTests: boolean
}

export function readPackageFiles(folder: string, { workdir, withheld, hasWorkspace, hasTests }: Staging): PackageFiles {
  const real = realpathSync(folder)
  const verifier = hasTests ? scriptIn(join(folder, 'tests'), VERIFIERS) : 'test.sh'
  if (!verifier)
    throw new ConfigError({ file: folder, message: 'has no verifier: add tests/test.sh or tests/verify.py' })
  const solver = scriptIn(join(folder, 'solution'), SOLUTIONS)
  // No author means a read-only task.toml or a CRLF verifier. Both come from how the package was stored or checked out.
  const makeWritable = (statSync(join(folder, 'task.toml')).mode & 0o200) === 0
  const fixScripts = hasTests && readFileSync(join(folder, 'tests', verifier)).includes('\r\n')

  const environment = join(folder, 'environment')
  const workspace = hasWorkspace
    ? readWorkspace(environment, withheld, { at: workdir, makeWritable, fixScripts })
    : { ...emptyFolder(WORKSPACE), refusal: null }
  for (const [path, target] of workspace.followed) {
    if (['tests', 'solution'].some((name) => isWithin(target, join(real, name))))
      throw new ConfigError({
        file: join(environment, path),
        message: 'is a link into tests/ or solution/, which the agent must not see',
      })
  }
  markIncidental(workspace.tree)
  const tests = hasTests ? readScripts(folder, 'tests', verifier) : emptyFolder('tests')
  const partOf = ({ tree, followed }: FolderContents, beside: Tree): Part => ({
    source: shareSource(sortTree([folderEntry('', 0o700), ...tree, ...beside])),
    digest: digestTree(tree),
    linked: [...followed.values()].filter((path) => !isWithin(path, real)),
  })
  return {
    workspace: partOf(
      workspace,
      Object.entries(SIDE_FOLDERS).map(([path, mode]) => folderEntry(path, mode)),
    ),
    tests: {
      ...partOf(
        tests,
        LOG_FOLDERS.map((path) => folderEntry(path)),
      ),
      entry: verifier,
    },
    solution: solver ? { ...partOf(readScripts(folder, 'solution', solver), []), entry: solver } : null,
    v1: hasWorkspace && hasTests ? filesV1(folder, verifier, hashesByFile([...workspace.tree, ...tests.tree])) : [],
    refusal: workspace.refusal,
  }
}

function emptyFolder(top: string): FolderContents {
  return { tree: [folderEntry(top)], followed: new Map() }
}

function scriptIn(folder: string, names: string[]): string | undefined {
  return names.find((name) => look(join(folder, name))?.isFile())
}

function readScripts(folder: string, top: string, entry: string): FolderContents {
  const place = (path: string): string | null => (LITTER.has(nameOf(path)) ? null : path)
  const contents = readFolder(join(folder, top), { top, at: `/${top}`, place, fixScripts: true, makeWritable: true })
  // It is started however it was saved.
  for (const script of contents.tree) if (script.path === `${top}/${entry}`) script.mode |= 0o111
  return contents
}

/** Spares version 1 a second read of each large file. One that is held may have been changed, and is small. */
function hashesByFile(entries: SourceEntry[]): Map<string, Hashes> {
  const onDisk = entries.filter(({ from, held }) => from && !held)
  return new Map(
    onDisk.map(({ from, sha256 = '', withLf = '' }) => [toText(from?.file ?? ''), { exact: sha256, withLf }]),
  )
}
