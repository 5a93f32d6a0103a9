// Runs off the main thread.
import { hash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import type { Source } from '../../../contracts/environment.ts'
import { nameOf, parentOf, statsOf, toBytes, toText } from '../../../files/byte-paths.ts'
import { digestOf } from '../../../files/digest.ts'
import { dockerIgnores } from '../../../files/docker-ignore.ts'
import { hasCrlf } from '../../../files/line-ends.ts'
import { look } from '../../../files/paths.ts'
import { digestTree, markIncidental } from '../../../files/tree/digest-tree.ts'
import { describeEntry, folderEntry, sortTree, type Tree } from '../../../files/tree/entry.ts'
import { layOut } from '../../../files/tree/lay-out.ts'
import { type ReadOptions, readFolder } from '../../../files/tree/read-folder.ts'
import { type SourceEntry, shareSource, treeOf, writeSource } from '../../../files/tree/source.ts'
import { Stamps } from '../../../files/tree/stamps.ts'
import { withheldInHistory, withholding } from '../../../files/withholding.ts'
import { ConfigError } from '../../../input/errors.ts'

interface Context {
  files: Source
  /** A digest that is the same in every checkout. */
  portable: string
  /** A digest of all that a build can copy, but for times and what tools leave behind. */
  exact: string
}

export function readContext(folder: string, dockerfile: string, withheld: string[]): Context {
  if (!look(folder)?.isDirectory())
    throw new ConfigError({ file: folder, message: "is not a folder, so it cannot be a build's context" })
  if (!look(dockerfile)?.isFile()) throw new ConfigError({ file: dockerfile, message: 'is not a file' })
  // As in Docker, a Dockerfile's own rules win over the folder's.
  const ownRules = `${dockerfile}.dockerignore`
  const hasOwnRules = existsSync(ownRules)
  // A Dockerfile that is read-only or has CRLF line ends shows how the whole folder was stored or checked out.
  const storage = { fixScripts: hasCrlf(dockerfile), makeWritable: (statSync(dockerfile).mode & 0o200) === 0 }
  const { tree: context, emptied } = readCopyable(folder, hasOwnRules ? ownRules : undefined, withheld, storage)
  const inHistory = withheldInHistory(withheld, context)
  if (inHistory) {
    const message = `belongs to a treatment, but every arm could read it in the git history in ${folder}. Hide .git with .dockerignore`
    throw new ConfigError({ file: inHistory, message })
  }
  const recipe = [fileEntry(dockerfile, 'Dockerfile')]
  if (hasOwnRules) recipe.push(fileEntry(ownRules, 'Dockerfile.dockerignore'))
  const tree = sortTree<SourceEntry>([folderEntry('', 0o700), ...recipe, ...context])
  markIncidental(tree)
  const portable = digestTree(tree.filter(({ path }) => !emptied.has(path)))
  const facts = tree.filter(({ incidental }) => !incidental).map(({ path, mode, sha256 = '' }) => [path, mode, sha256])
  return { files: shareSource(tree), portable, exact: digestOf([portable, facts]) }
}

/** Makes a new folder that holds `Dockerfile` and `context`. */
export function writeContext(files: Source, folder: string): void {
  mkdirSync(folder)
  const root = toBytes(folder)
  const stamps = new Stamps(root, Stamps.blank(files.entries))
  layOut({ root, tree: treeOf(files), stamps, write: (entry, file) => writeSource(entry, file, {}) })
}

/** A withheld folder stays, empty, so that a line that copies it still builds. `emptied` has their paths in the tree. */
function readCopyable(
  folder: string,
  rules: string | undefined,
  withheld: string[],
  storage: Pick<ReadOptions, 'fixScripts' | 'makeWritable'>,
): { tree: Tree<SourceEntry>; emptied: Set<string> } {
  const isIgnored = dockerIgnores(realpathSync(folder), rules)
  const isWithheld = withholding(withheld)
  const emptied = new Set<string>()
  const place = (path: string, real: string): string | null => {
    if (nameOf(path) === '.aec' || isIgnored(toText(path)) || emptied.has(parentOf(`context/${path}`))) return null
    if (!isWithheld(real)) return path
    if (!statsOf(real)?.isDirectory()) return null
    emptied.add(`context/${path}`)
    return path
  }
  const options = { top: 'context', at: '/', place, ...storage, keepLinks: true }
  return { tree: readFolder(folder, options).tree, emptied }
}

/** With LF line ends and no byte-order mark, which a heredoc would pass on to its script. */
function fileEntry(file: string, path: string): SourceEntry {
  const real = realpathSync(file)
  const text = readFileSync(real, 'latin1')
    .replace(/^\xEF\xBB\xBF/, '')
    .replaceAll('\r\n', '\n')
  const held = Buffer.from(text, 'latin1')
  const sha256 = hash('sha256', held)
  return {
    ...describeEntry(toBytes(real), path),
    mode: 0o644,
    ...{ held, size: held.length, sha256, withLf: sha256 },
    from: { file: toBytes(real), ctimeMs: 0 },
  }
}
