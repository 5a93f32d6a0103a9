import { existsSync, statSync } from 'node:fs'
import { join, posix } from 'node:path'
import { escapePath, globSync } from 'tinyglobby'
import { readUserText } from '../contracts/user-files.ts'
import { isWithin } from '../isolation/paths.ts'
import { type Image, readDockerfile } from './dockerfile.ts'
import { type FileSet, readFileSet } from './file-set.ts'

const WORKSPACE = '/workspace'
const NESTED = 'workspace/'
/** Folders outside the workdir are kept below this one in the workspace, so that one snapshot holds them all. */
export const OUTSIDE = '.outside'
/** What describes the image, or belongs to a treatment, and so is never staged. */
const UNSTAGED = /^(Dockerfile|docker-compose\.ya?ml|\.dockerignore|skills)(\/|$)/
/** The host's, or ours. */
const RESERVED = /^\/(usr|etc|s?bin|lib\w*|proc|sys|dev|run|tests|logs|solution|state|aec)(\/|$)/
/** The host has things of its own in these, so a mount goes one level down. */
const SHARED_FOLDER_CHILD = /^(\/(?:home|opt|var|tmp|mnt|srv)\/[^/]+)\//
const TOP_FOLDER = /^(?!\/(?:home|opt|var|tmp)\/)(\/[^/]+)\//
/** Places where Harbor's tasks commonly ask for output. */
const USUAL_FOLDER = /(?<![\w./])\/(app|root|outputs?|data|results)(?=\/)/g

/** Where a package's files go, and with what variables. */
export interface Layout {
  /** Where the agent works, as it sees the path in a sandbox. */
  workdir: string
  /** The other folders that it may write. */
  outside: string[]
  /** By their path in the workspace. */
  staged: FileSet
  env: Record<string, string>
  /** Where the image would hold `environment/skills`. Only the solution finds them there. */
  skillPlaces: string[]
  /** Files that the Dockerfile copies and the package lacks. */
  missing: string[]
  /** What only a built image would have. */
  unbuilt: string[]
}

/** A package that works in /workspace gets all of its `environment/`; any other gets what its Dockerfile copies. */
export function readLayout(environment: string, instruction: string): Layout {
  const { workdirs, env, copies, unbuilt } = readDockerfile(join(environment, 'Dockerfile'))
  const workdir = workdirs.findLast((folder) => rootOf(`${folder}/`)) ?? WORKSPACE
  const sources = readFileSet(environment, (path) => UNSTAGED.test(path))
  const staged: FileSet = workdir === WORKSPACE ? flatten(sources) : new Map()
  const mentioned = workdir === WORKSPACE ? [] : (instruction.match(USUAL_FOLDER) ?? [])
  const outside = [...workdirs, ...mentioned].flatMap((folder) =>
    isWithin(folder, workdir) ? [] : (rootOf(`${folder}/`) ?? []),
  )
  const { placed, missing } = resolveCopies(copies, environment, [...workdirs, workdir, '/app', '/root'])
  for (const { source, target } of placed) {
    const file = sources.get(source)
    if (!file) continue
    const root = rootOf(target)
    if (isWithin(target, workdir)) staged.set(posix.relative(workdir, target), file)
    else if (!root) unbuilt.push(`COPY ${source} ${target}`)
    else {
      outside.push(root)
      staged.set(OUTSIDE + target, file)
    }
  }
  const skillPlaces = copies
    .filter((copy) => /^(\.\/)?skills\/?$/.test(copy.sources.join()) && rootOf(copy.target))
    .map(({ target }) => posix.resolve(target))
  const { HOME, ...variables } = env
  return { workdir, outside: [...new Set(outside)].sort(), staged, env: variables, skillPlaces, missing, unbuilt }
}

/** The files of `workspace/` go beside the others, and win over them. */
function flatten(sources: FileSet): FileSet {
  const flat = new Map([...sources].filter(([path]) => !path.startsWith(NESTED)))
  for (const [path, file] of sources) if (path.startsWith(NESTED)) flat.set(path.slice(NESTED.length), file)
  return flat
}

/** Each file that the copies put in the image, and the sources that match nothing. `folders` exist in the image. */
function resolveCopies(
  copies: Image['copies'],
  cwd: string,
  folders: string[],
): { placed: { source: string; target: string }[]; missing: string[] } {
  const ignoreFile = join(cwd, '.dockerignore')
  const rules = copies.length > 0 && existsSync(ignoreFile) ? readUserText(ignoreFile).split('\n') : []
  const ignore = rules.filter((rule) => /^[^#!]/.test(rule))
  const placed: { source: string; target: string }[] = []
  const missing: string[] = []
  const place = (match: string, target: string): void => {
    if (statSync(join(cwd, match)).isFile()) {
      const isFolder = target.endsWith('/') || folders.includes(target)
      placed.push({ source: match, target: isFolder ? posix.join(target, posix.basename(match)) : target })
      return
    }
    for (const source of globSync(posix.join(escapePath(match), '**'), { cwd, dot: true, ignore })) {
      placed.push({ source, target: posix.join(target, posix.relative(match, source)) })
    }
  }
  for (const { sources, target, line } of copies) {
    for (const written of sources) {
      const source = posix.resolve('/', written).slice(1) || '.'
      const options = { cwd, dot: true, onlyFiles: false, expandDirectories: false }
      const matches = existsSync(join(cwd, source)) ? [source] : globSync(source, options)
      if (matches.length === 0 && !UNSTAGED.test(source)) {
        missing.push(`${join(cwd, 'Dockerfile')}:${line}: "${written}" is not in the package`)
      }
      for (const match of matches) place(match, target)
    }
  }
  return { placed, missing }
}

/** The folder that has to be mounted for a file to exist, or null if it cannot be. */
function rootOf(file: string): string | null {
  if (RESERVED.test(file)) return null
  return (SHARED_FOLDER_CHILD.exec(file) ?? TOP_FOLDER.exec(file))?.[1] ?? null
}
