import { existsSync, statSync } from 'node:fs'
import { join, posix } from 'node:path'
import { escapePath, globSync } from 'tinyglobby'
import { readUserText } from '../contracts/user-files.ts'
import { isWithin } from '../isolation/paths.ts'
import { type Image, readDockerfile } from './dockerfile.ts'
import { type FileSet, readFileSet } from './file-set.ts'

const WORKSPACE = '/workspace'
/** Folders outside the workdir are kept below this one in the workspace, so that one snapshot holds them all. */
export const OUTSIDE = '.outside'
/** What describes the image, or belongs to a treatment, and so is never staged. */
const UNSTAGED = /^(Dockerfile|docker-compose\.ya?ml|\.dockerignore|skills)(\/|$)/
/** The host's, or ours. */
const RESERVED = /^\/(usr|etc|s?bin|lib\w*|proc|sys|dev|run|tests|logs|solution|state|aec)(\/|$)/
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
  const context = readFileSet(environment, (path) => UNSTAGED.test(path))
  const staged: FileSet = new Map()
  if (workdir === WORKSPACE) {
    const nestedLast = [...context].sort(
      ([a], [b]) => Number(a.startsWith('workspace/')) - Number(b.startsWith('workspace/')),
    )
    for (const [path, file] of nestedLast) staged.set(path.replace(/^workspace\//, ''), file)
  }
  const mentioned = workdirs.length > 0 && workdir !== WORKSPACE ? (instruction.match(USUAL_FOLDER) ?? []) : []
  const roots = new Set(
    [...workdirs, ...mentioned].map((folder) => (isWithin(folder, workdir) ? null : rootOf(`${folder}/`))),
  )
  const missing: string[] = []
  for (const copy of copies) {
    for (const [target, source] of resolveCopy(copy, environment, [...workdirs, workdir, '/app', '/root'], missing)) {
      const file = context.get(source)
      const root = rootOf(target)
      if (!file) continue
      if (isWithin(target, workdir)) staged.set(posix.relative(workdir, target), file)
      else if (!root) unbuilt.push(`COPY ${source} ${target}`)
      else {
        roots.add(root)
        staged.set(OUTSIDE + target, file)
      }
    }
  }
  const skillPlaces = copies
    .filter(({ sources, target }) => /^(\.\/)?skills\/?$/.test(sources.join()) && rootOf(target))
    .map(({ target }) => posix.resolve(target))
  const { HOME, ...variables } = env
  return {
    workdir,
    outside: [...roots].filter((root) => root !== null).sort(),
    staged,
    env: variables,
    skillPlaces,
    missing,
    unbuilt,
  }
}

/** Each file that a COPY puts in the image: where it goes, and its path in the environment. */
function resolveCopy(
  { sources, target, line }: Image['copies'][number],
  cwd: string,
  folders: string[],
  missing: string[],
): [string, string][] {
  const ignoreFile = join(cwd, '.dockerignore')
  const ignore = existsSync(ignoreFile)
    ? readUserText(ignoreFile)
        .split('\n')
        .filter((rule) => /^[^#!]/.test(rule))
    : []
  return sources.flatMap((written) => {
    const source = posix.resolve('/', written).slice(1) || '.'
    const matches = existsSync(join(cwd, source))
      ? [source]
      : globSync(source, { cwd, dot: true, onlyFiles: false, expandDirectories: false })
    if (matches.length === 0 && !UNSTAGED.test(source))
      missing.push(`${join(cwd, 'Dockerfile')}:${line}: "${written}" is not in the package`)
    return matches.flatMap((match): [string, string][] => {
      if (statSync(join(cwd, match)).isFile())
        return [
          [
            target.endsWith('/') || folders.includes(target) ? posix.join(target, posix.basename(match)) : target,
            match,
          ],
        ]
      const files = globSync(posix.join(escapePath(match), '**'), { cwd, dot: true, ignore })
      return files.map((file) => [posix.join(target, posix.relative(match, file)), file])
    })
  })
}

/** The folder that has to be mounted for a file to exist, or null if it cannot be. */
function rootOf(file: string): string | null {
  return RESERVED.test(file)
    ? null
    : (/^(\/(?:home|opt|var|tmp|mnt|srv)\/[^/]+|(?!\/(?:home|opt|var|tmp)\/)\/[^/]+)\//.exec(file)?.[1] ?? null)
}
