// Runs off the main thread.
import { existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs'
import type { Source } from '../../../contracts/environment.ts'
import { nameOf, parentOf, statsOf, toBytes, toText } from '../../../files/byte-paths.ts'
import { digestOf } from '../../../files/digest.ts'
import { dockerIgnores } from '../../../files/docker-ignore.ts'
import { hashBothWays } from '../../../files/line-ends.ts'
import { look } from '../../../files/paths.ts'
import { digestTree, markIncidental } from '../../../files/tree/digest-tree.ts'
import { describeEntry, folderEntry, sortTree, type Tree } from '../../../files/tree/entry.ts'
import { layOut } from '../../../files/tree/lay-out.ts'
import { readFolder } from '../../../files/tree/read-folder.ts'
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
  const { tree: context, emptied } = readCopyable(folder, hasOwnRules ? ownRules : undefined, withheld)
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
  const options = { top: 'context', at: '/', place, fixScripts: false, makeWritable: false, keepLinks: true }
  return { tree: readFolder(folder, options).tree, emptied }
}

function fileEntry(file: string, path: string): SourceEntry {
  const real = realpathSync(file)
  const { exact, withLf } = hashBothWays(real)
  return {
    ...describeEntry(toBytes(real), path),
    mode: 0o644,
    sha256: exact,
    withLf,
    held: readFileSync(real),
    from: { file: toBytes(real), ctimeMs: 0 },
  }
}
