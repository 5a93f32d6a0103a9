import { existsSync } from 'node:fs'
import { join, posix } from 'node:path'
import { globSync } from 'tinyglobby'
import { isWithin } from '../isolation/paths.ts'
import { readBuildContext, type Sources, UNSTAGED } from './build-context.ts'
import { type Image, readDockerfile } from './dockerfile.ts'
import type { FileSet } from './file-set.ts'

const WORKSPACE = '/workspace'
const NESTED = 'workspace/'
/** Folders outside the workdir are kept below this one in the workspace, so that one snapshot holds them all. */
export const OUTSIDE = '.outside'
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
  emptyFolders: string[]
  env: Record<string, string>
  /** Where the image would hold `environment/skills`. Only the solution finds them there. */
  skillPlaces: string[]
  /** Files that the Dockerfile copies and the package lacks. */
  missing: string[]
  /** What only a built image would have. */
  unbuilt: string[]
}

interface Placed {
  source: string
  target: string
  executable?: boolean
}

/** A package that works in /workspace gets all of its `environment/`; any other gets what its Dockerfile copies. */
export function readLayout(environment: string, instruction: string): Layout {
  const dockerfile = join(environment, 'Dockerfile')
  const { workdirs, env, copies, unbuilt } = readDockerfile(dockerfile)
  const workdir = workdirs.findLast((folder) => rootOf(`${folder}/`)) ?? WORKSPACE
  const sources = readBuildContext(environment)
  const staged: Sources = workdir === WORKSPACE ? flatten(sources) : new Map()
  const mentioned = existsSync(dockerfile) ? (instruction.match(USUAL_FOLDER) ?? []) : []
  const outside = [...workdirs, ...mentioned].flatMap((folder) =>
    isWithin(folder, workdir) ? [] : (rootOf(`${folder}/`) ?? []),
  )
  const { placed, missing } = resolveCopies(copies, sources, environment, [...workdirs, workdir, '/app', '/root'])
  for (const { source, target, executable } of placed) {
    const found = sources.get(source)
    const file = found ? { ...found, executable: executable ?? found.executable } : null
    const root = rootOf(file ? target : `${target}/`)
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
  return {
    workdir,
    outside: [...new Set(outside)].sort(),
    staged: new Map([...staged].flatMap(([path, file]) => (file ? [[path, file]] : []))),
    emptyFolders: [...staged.keys()].filter((path) => !staged.get(path)),
    env: variables,
    skillPlaces,
    missing,
    unbuilt,
  }
}

/** The files of `workspace/` go beside the others, and win over them. */
function flatten(sources: Sources): Sources {
  const flat = new Map([...sources].filter(([path]) => !`${path}/`.startsWith(NESTED)))
  for (const [path, file] of sources) if (path.startsWith(NESTED)) flat.set(path.slice(NESTED.length), file)
  return flat
}

/** Each file that the copies put in the image, and the sources that match nothing. `folders` exist in the image. */
function resolveCopies(
  copies: Image['copies'],
  available: Sources,
  cwd: string,
  folders: string[],
): { placed: Placed[]; missing: string[] } {
  const placed: Placed[] = []
  const missing: string[] = []
  const place = (match: string, target: string): [string, string][] => {
    if (available.get(match)) {
      const isFolder = target.endsWith('/') || folders.includes(target)
      return [[match, isFolder ? posix.join(target, posix.basename(match)) : target]]
    }
    return [...available.keys()]
      .filter((source) => match === '.' || `${source}/`.startsWith(posix.join(match, '/')))
      .map((source) => [source, posix.resolve(target, posix.relative(match, source))])
  }
  for (const { sources, target, executable, line } of copies) {
    for (const written of sources) {
      const pattern = posix.resolve('/', written).slice(1) || '.'
      const options = { cwd, dot: true, onlyFiles: false, expandDirectories: false }
      const matches = existsSync(join(cwd, pattern)) ? [pattern] : globSync(pattern, options)
      if (matches.length === 0 && !UNSTAGED.test(pattern)) {
        missing.push(`${join(cwd, 'Dockerfile')}:${line}: "${written}" is not in the package`)
      }
      for (const [source, at] of matches.flatMap((match) => place(match, target)))
        placed.push({ source, target: at, executable })
    }
  }
  return { placed, missing }
}

/** The folder that has to be mounted for a file to exist, or null if it cannot be. */
function rootOf(file: string): string | null {
  if (RESERVED.test(file)) return null
  return (SHARED_FOLDER_CHILD.exec(file) ?? TOP_FOLDER.exec(file))?.[1] ?? null
}
