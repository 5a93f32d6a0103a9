import { existsSync } from 'node:fs'
import { join, posix } from 'node:path'
import { isWithin } from '../files/paths.ts'
import { readBuildContext, type Sources } from './build-context.ts'
import { emptyImage, type Image, readDockerfile } from './dockerfile.ts'
import type { FileSet } from './file-set.ts'
import { applySteps } from './image-files.ts'
import type { TaskToml } from './task-toml.ts'

const WORKSPACE = '/workspace'
const NESTED = 'workspace/'
/** Folders outside the workdir are kept below this one in the workspace, so that one snapshot holds them all. */
export const OUTSIDE = '.outside'
/** The host's, or ours. */
const RESERVED = /^\/(usr(?!\/src\/)|etc|s?bin|lib\w*|proc|sys|dev|run|tests|logs|solution|state|aec)(\/|$)/
/** The host has things of its own in these, so a mount goes one level down. */
const SHARED_FOLDER_CHILD = /^(\/(?:home|opt|var|tmp|mnt|srv)\/[^/]+|\/usr\/src)\//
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
  /** Files that an agent would have in the image, and cannot have here. */
  missing: string[]
  /** What only a built image would have. */
  unbuilt: string[]
}

/** A package that works in /workspace gets all of its `environment/`; any other gets what its Dockerfile copies. */
export function readLayout(environment: string, instruction: string, toml: TaskToml): Layout {
  const image = readImage(environment, toml)
  const { workdirs, env, steps, unbuilt } = image
  const copies = steps.filter((step) => step.action === 'copy')
  const workdir = workdirs.findLast((folder) => rootOf(`${folder}/`)) ?? WORKSPACE
  const sources = readBuildContext(environment)
  const isNamed = (folder: string | null): boolean => folder !== null && instruction.includes(folder)
  const worksElsewhere = !isNamed(WORKSPACE) && copies.some(({ target }) => isNamed(rootOf(`${target}/`)))
  const isWhole = workdir === WORKSPACE && (workdirs.includes(WORKSPACE) || !worksElsewhere)
  const files: Sources = isWhole ? flatten(sources) : new Map()
  const missing = applySteps(image, files, { folder: environment, sources })

  const mentioned = unbuilt.length > 0 ? (instruction.match(USUAL_FOLDER) ?? []) : []
  const roots = new Set([...workdirs, ...mentioned].map((folder) => rootOf(`${folder}/`)))
  const [staged, folders]: [FileSet, string[]] = [new Map(), []]
  const placeOf = (path: string): string => (isWithin(path, workdir) ? path.slice(workdir.length + 1) : OUTSIDE + path)
  for (const [path, file] of files) {
    const root = rootOf(file ? path : `${path}/`)
    if (file || isNamed(root)) roots.add(root)
    if (!file) folders.push(path)
    else if (root) staged.set(placeOf(path), file)
    else {
      unbuilt.push(`COPY ${posix.basename(file.file)} ${path}`)
      // A solution that knows the answer would pass the health check without it.
      if (isNamed(path) && !existsSync(path))
        missing.push(`${join(environment, 'Dockerfile')}: the instruction names ${path}, where no file can be staged`)
    }
  }
  // A folder alone gets no mount: the build may have meant it for an installation that the host has in its place.
  const isMounted = (path: string): boolean => roots.has(rootOf(`${path}/`) ?? '') || isWithin(path, workdir)
  const { HOME, ...variables } = env
  return {
    workdir,
    outside: [...roots].filter((root): root is string => root !== null && root !== workdir).sort(),
    staged,
    emptyFolders: folders.filter(isMounted).map(placeOf).filter(Boolean),
    env: variables,
    skillPlaces: copies
      .filter(({ sources, target }) => /^(\.\/)?skills\/?$/.test(sources.join()) && rootOf(target))
      .map(({ target }) => posix.resolve(target)),
    missing,
    unbuilt,
  }
}

function readImage(environment: string, { image: name, workdir }: TaskToml): Image {
  const dockerfile = join(environment, 'Dockerfile')
  const image = existsSync(dockerfile) ? readDockerfile(dockerfile) : emptyImage(...(name ? [`FROM ${name}`] : []))
  if (workdir) image.workdirs.push(posix.resolve('/', workdir))
  return image
}

/** The files of `workspace/` go beside the others, and win over them. */
function flatten(sources: Sources): Sources {
  const flat: Sources = new Map()
  for (const [path, file] of sources) if (!`${path}/`.startsWith(NESTED)) flat.set(`${WORKSPACE}/${path}`, file)
  for (const [path, file] of sources) if (path.startsWith(NESTED)) flat.set(`/${path}`, file)
  return flat
}

/** The folder that has to be mounted for a file to exist, or null if it cannot be. */
function rootOf(file: string): string | null {
  if (RESERVED.test(file)) return null
  return (SHARED_FOLDER_CHILD.exec(file) ?? TOP_FOLDER.exec(file))?.[1] ?? null
}
