// Version 1 of a package's digests, for the baselines that hold them. It covers packages with no Dockerfile.
import { hash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { digestOf, LITTER, withMode } from '../../files/digest.ts'
import { dockerIgnores } from '../../files/docker-ignore.ts'
import { type Hashes, hashBothWays, runnableScript } from '../../files/line-ends.ts'
import { look } from '../../files/paths.ts'
import { mayNamePaths } from '../../files/tree/source.ts'

const UNSTAGED = /^(Dockerfile|docker-compose\.ya?ml|\.dockerignore|skills)(\/|$)/
const NESTED = 'workspace/'
/** Version 1 refused a larger folder. */
const MAX_FILES = 200_000

/** The parts of the digests that come from files. */
export interface FilesV1 {
  staged: string
  emptyFolders: string[]
  tests: string
}

interface Listing {
  files: Map<string, Hashes & { executable: boolean }>
  emptyFolders: string[]
}

/** For the files as they are, and with LF line ends. Empty for a package that version 1 could not read. */
export function filesV1(folder: string, verifier: string, known: Map<string, Hashes>): FilesV1[] {
  const environment = join(folder, 'environment')
  if (existsSync(join(environment, 'Dockerfile'))) return []
  const isIgnored = dockerIgnores(environment)
  const staged = list(environment, (path) => UNSTAGED.test(path) || isIgnored(path), known)
  const tests = list(join(folder, 'tests'), () => false, known)
  const script = tests?.files.get(verifier)
  if (!staged || !tests || !script) return []
  script.executable = true
  const files = new Map(flatten([...staged.files]))
  const emptyFolders = [...new Map(flatten(staged.emptyFolders.map((path) => [path, null]))).keys()]
  return (['exact', 'withLf'] as const).map((way) => ({
    staged: digestFiles(files, way),
    emptyFolders,
    tests: digestFiles(tests.files, way),
  }))
}

function flatten<Value>(pairs: [string, Value][]): [string, Value][] {
  const nested = pairs.filter(([path]) => path.startsWith(NESTED))
  return [
    ...pairs.filter(([path]) => !`${path}/`.startsWith(NESTED)),
    ...nested.map(([path, value]): [string, Value] => [path.slice(NESTED.length), value]),
  ]
}

function digestFiles(files: Listing['files'], way: keyof Hashes): string {
  return digestOf(
    Object.fromEntries([...files].map(([path, file]) => [path.normalize(), withMode(file[way], file.executable)])),
  )
}

/** Follows every link. Null if one is broken or circular, or a name is not UTF-8. */
function list(root: string, skip: (path: string) => boolean, known: Map<string, Hashes>): Listing | null {
  const listing: Listing = { files: new Map(), emptyFolders: [] }
  const visit = (folder: string, prefix: string, above: string[], isLinked: boolean): boolean => {
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))
    if (entries.length === 0 && prefix && !isLinked) listing.emptyFolders.push(prefix.slice(0, -1))
    return entries.every((entry) => {
      const [path, file] = [prefix + entry.name, join(folder, entry.name)]
      if (LITTER.has(entry.name) || skip(path)) return true
      if (!existsSync(file) || listing.files.size > MAX_FILES) return false
      const real = entry.isSymbolicLink() ? realpathSync.native(file) : file
      const stats = look(real)
      if (!stats) return false
      if (stats.isDirectory())
        return !above.includes(real) && visit(real, `${path}/`, [...above, real], isLinked || real !== file)
      if (stats.isFile())
        listing.files.set(path, { ...hashesOf(path, real, stats.size, known), executable: (stats.mode & 0o100) !== 0 })
      return stats.isFile()
    })
  }
  if (!existsSync(root)) return listing
  return visit(realpathSync(root), '', [realpathSync(root)], false) ? listing : null
}

function hashesOf(path: string, file: string, size: number, known: Map<string, Hashes>): Hashes {
  if (!mayNamePaths({ path, size })) return known.get(file) ?? hashBothWays(file)
  const bytes = runnableScript(path, readFileSync(file))
  return {
    exact: hash('sha256', bytes),
    withLf: hash('sha256', Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1')),
  }
}
