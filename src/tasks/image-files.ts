import { existsSync } from 'node:fs'
import { join, posix } from 'node:path'
import { ancestors } from '../files/paths.ts'
import { globContext, type Sources, UNSTAGED } from './build-context.ts'
import type { CopyStep, Image } from './dockerfile.ts'
import { type PackageFile, textFile } from './file-set.ts'
import { literalPattern } from './path-rewriter.ts'

/** A base image has these, so a file that is copied to one goes into it. */
const BASE_FOLDERS = ['/app', '/root', '/home', '/opt', '/tmp', '/srv', '/mnt', '/etc', '/usr/bin', '/usr/local/bin']

/** A package's `environment/`, and what it has to stage. */
interface BuildContext {
  folder: string
  sources: Sources
}

/** Takes an image's steps on `files`, which are by their absolute path, and gives the sources that the package lacks. */
export function applySteps({ steps, workdirs }: Image, files: Sources, context: BuildContext): string[] {
  const missing: string[] = []
  const folders = new Set([...BASE_FOLDERS, ...workdirs.flatMap(ancestors)])
  const add = (path: string, file: PackageFile | null): void => {
    files.set(path, file)
    for (const folder of ancestors(file ? posix.dirname(path) : path)) folders.add(folder)
  }
  for (const step of steps) {
    if (step.action === 'copy') {
      for (const [path, file] of copies(step, context, folders, missing)) add(path, withBit(file, step.executable))
    } else if (step.action === 'mkdir') add(step.path, null)
    else {
      const below = step.recursive ? '|/' : ''
      const named = new RegExp(`^${literalPattern(step.path).replaceAll('\\*', '(?!(?<=/)\\.)[^/]*')}($${below})`)
      for (const [path, file] of files) {
        if (!named.test(path)) continue
        if (step.action === 'chmod') files.set(path, withBit(file, step.executable))
        else files.delete(path)
      }
    }
  }
  return missing
}

/** Each file and empty folder of a copy, at its place in the image. A folder gives its contents. */
function* copies(
  { sources, target, line }: CopyStep,
  context: BuildContext,
  folders: Set<string>,
  missing: string[],
): Generator<[string, PackageFile | null]> {
  const dockerfile = join(context.folder, 'Dockerfile')
  const named: [name: string, file: PackageFile][] = []
  const trees = new Set<string>()
  for (const source of sources) {
    if (typeof source !== 'string') {
      named.push([source.name, textFile(dockerfile, Buffer.from(source.text), false)])
      continue
    }
    const pattern = posix.resolve('/', source).slice(1) || '.'
    const matches = existsSync(join(context.folder, pattern)) ? [pattern] : globContext([pattern], context.folder)
    // `name[s]` is how a Dockerfile copies what may not be there.
    if (matches.length === 0 && !UNSTAGED.test(pattern) && !/\[.\]/.test(pattern))
      missing.push(`${dockerfile}:${line}: "${source}" is not in the package`)
    for (const match of matches) {
      const file = context.sources.get(match)
      if (file) named.push([posix.basename(match), file])
      else trees.add(match)
    }
  }
  const isFolder = target.endsWith('/') || folders.has(target) || named.length + trees.size > 1
  for (const [name, file] of named) yield [isFolder ? posix.join(target, name) : target, file]
  for (const [source, file] of trees.size > 0 ? context.sources : []) {
    const tree = ancestors(source).find((folder) => trees.has(folder))
    if (tree) yield [posix.resolve(target, tree === '.' ? source : source.slice(tree.length + 1)), file]
  }
}

function withBit(file: PackageFile | null, executable?: boolean): PackageFile | null {
  return file && { ...file, executable: executable ?? file.executable }
}
