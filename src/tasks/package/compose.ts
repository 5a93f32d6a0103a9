import { existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join, relative, resolve } from 'node:path'
import type { Recipe, Service } from '../../contracts/image.ts'
import type { EnvironmentSettings } from '../../contracts/task-toml.ts'
import { namedRecipe, readRecipe } from '../../environments/image/build/recipe.ts'
import { hasCrlf } from '../../files/line-ends.ts'
import { offThread } from '../../files/off-thread.ts'
import { isWithin } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { readComposeFile } from './compose/read-file.ts'
import type { ComposeTable, ServiceTable } from './compose/schema.ts'
import { pairsOf, requireOrder, serviceOf } from './compose/service.ts'
import { unhonouredInCompose } from './compose/unhonoured.ts'
import { readEnvFile, type Scope, scopeOf, valueIn } from './compose/variables.ts'
import { type Mount, mountsOf } from './compose/volumes.ts'

const COMPOSE_FILES = ['docker-compose.yaml', 'docker-compose.yml']

const reader = offThread<typeof import('./compose/bound-files.ts')>('tasks/package/compose/bound-files.ts')

interface Project {
  folder: string
  settings: EnvironmentSettings
  withheld: string[]
  table: ComposeTable
  scope: Scope
  /** True if the compose file has CRLF line ends, and so the scripts beside it will too. */
  hasCrlf: boolean
}

/**
 * The containers that a folder describes, `main` first. The folder is a package's `environment/`, or the `tests/` of a
 * separate verifier, and need not hold a compose file. `main` has the settings' variables, but neither their working
 * folder nor their health check: those are for the programs that are started in it.
 */
export async function readServices(
  folder: string,
  settings: EnvironmentSettings,
  withheld: string[],
): Promise<Service[] | { refusal: string }> {
  const file = composeFileIn(folder)
  const subject = `its ${basename(folder)}/${file ?? ''}`
  try {
    const scope = file ? scopeOf(folder, settings) : { values: {}, references: {} }
    const table = file ? readComposeFile(join(folder, file), scope) : { services: { main: {} } }
    const keys = unhonouredInCompose(table)
    if (keys.length > 0) return { refusal: `${subject} asks for what cannot be given: ${keys.join(', ')}` }
    requireOrder(table)
    const project = { folder, settings, withheld, table, scope, hasCrlf: file ? hasCrlf(join(folder, file)) : false }
    const names = new Set(['main', ...Object.keys(table.services)])
    const read = async (name: string): Promise<Service> => ({
      ...serviceOf(name, table),
      env: envOf(name, project),
      volumes: await volumesOf(name, project),
      recipe: await recipeOf(name, project),
    })
    return await Promise.all([...names].map(read))
  } catch (error) {
    // Docker would fail on this task alone, and so the others still run.
    if (error instanceof ConfigError) return { refusal: `${subject} cannot be used: ${error.message}` }
    throw error
  }
}

/** For a package that is not run in its own image: why it would then lack its sidecars. Null if it has none. */
export function unhonouredSidecars(folder: string, settings: EnvironmentSettings): string | null {
  const file = composeFileIn(folder)
  if (!file) return null
  const subject = `its ${basename(folder)}/${file}`
  try {
    const { main: _, ...sidecars } = readComposeFile(join(folder, file), scopeOf(folder, settings)).services
    const keys = Object.keys(sidecars).map((name) => `"services.${name}" (a sidecar)`)
    return keys.length > 0 ? `${subject} asks for what only "environment: image" gives: ${keys.join(', ')}` : null
  } catch (error) {
    if (error instanceof ConfigError) return `${subject} cannot be used: ${error.message}`
    throw error
  }
}

function composeFileIn(folder: string): string | undefined {
  return COMPOSE_FILES.find((name) => existsSync(join(folder, name)))
}

function envOf(name: string, project: Project): Record<string, string> {
  const { table, scope, settings } = project
  const { env_file = [], environment } = table.services[name] as ServiceTable
  const files = [env_file].flat().flatMap((entry) => {
    const { path, required = true } = typeof entry === 'string' ? { path: entry } : entry
    const file = inPackage(path, `services.${name}.env_file`, project)
    return String(required) === 'false' && !existsSync(file) ? [] : Object.entries(readEnvFile(file, scope.values))
  })
  const own = pairsOf(environment).map(([key, value]) => [key, valueIn(value ?? `\${${key}}`, scope)])
  return { ...Object.fromEntries([...files, ...own]), ...(name === 'main' && settings.env) }
}

function volumesOf(name: string, project: Project): Promise<Service['volumes']> {
  const key = `services.${name}.volumes`
  const volumeOf = async (
    { kind, source, at, writable }: Mount,
    index: number,
  ): Promise<Service['volumes'][number]> => {
    if (kind === 'volume') return { name: source || `_${name}.${index}`, at, writable }
    const path = inPackage(source, key, project)
    if (!existsSync(path)) throw new ConfigError(`"${key}" names ${source}, which does not exist`)
    const files = await reader.readBoundFiles(path, project.withheld, project.hasCrlf)
    return { name: `/${relative(project.folder, path)}`, at, writable, files }
  }
  const mounts = mountsOf(project.table.services[name] as ServiceTable)
  return Promise.all(mounts.filter(({ kind }) => kind === 'volume' || kind === 'own').map(volumeOf))
}

async function recipeOf(name: string, project: Project): Promise<Recipe> {
  const { folder, settings, table, scope } = project
  const { image, build } = table.services[name] as ServiceTable
  if (name === 'main') {
    // Harbor's own file gives `main` the ready image, or else a build, whose result `image` only names.
    const ready = image ?? settings.image
    const isBuildable = Boolean(build) || existsSync(join(folder, 'Dockerfile'))
    const isReady = settings.image ? !(build && image) : !isBuildable
    // The ready image was made with what a treatment names, and only a build can leave that out.
    const mayLeak = isBuildable && project.withheld.some((path) => isWithin(path, realpathSync(folder)))
    return ready && isReady && !mayLeak
      ? namedRecipe(ready, settings.buildSeconds)
      : builtRecipe(name, build ?? '.', project)
  }
  if (build) return builtRecipe(name, build, project)
  if (!image) throw new ConfigError(`"services.${name}" needs "image" or "build"`)
  const isMaker = ([other, service]: [string, ServiceTable]): boolean =>
    other === 'main'
      ? [service.image, scope.values.MAIN_IMAGE_NAME].includes(image)
      : !!service.build && service.image === image
  const [maker] = Object.entries(table.services).find(isMaker) ?? []
  return maker ? recipeOf(maker, project) : namedRecipe(image, settings.buildSeconds)
}

function builtRecipe(name: string, build: NonNullable<ServiceTable['build']>, project: Project): Promise<Recipe> {
  const { settings, withheld, scope } = project
  const {
    context = '.',
    dockerfile = 'Dockerfile',
    args,
    target,
  } = typeof build === 'string' ? { context: build } : build
  const folder = inPackage(context, `services.${name}.build.context`, project)
  const given = pairsOf(args).map(([key, value]) => [key, value ?? scope.values[key]])
  return readRecipe({
    folder,
    dockerfile: inPackage(resolve(folder, dockerfile), `services.${name}.build.dockerfile`, project),
    args: Object.fromEntries(given.filter(([, value]) => value !== undefined)),
    target: target ?? null,
    seconds: settings.buildSeconds,
    withheld,
  })
}

/** A package cannot help itself to the host's files. */
function inPackage(path: string, key: string, { folder }: Project): string {
  const file = resolve(folder, path)
  const isInside = (place: string): boolean => isWithin(realpathSync(file), realpathSync(place))
  // The folder may itself be a link, to one that several packages share.
  if (existsSync(file) && ![dirname(folder), folder].some(isInside))
    throw new ConfigError(`"${key}" leads out of the package`)
  return file
}
