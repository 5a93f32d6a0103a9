import { readlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import which from 'which'
import type { Bounds, Policy } from '../../contracts/isolation.ts'
import { ancestors, isWithin, list, look, trace } from '../../files/paths.ts'
import { FEW_PATHS, isSmall } from '../../files/size.ts'
import { ownPath } from '../../input/own-package.ts'
import { isSource } from '../installation/imports.ts'
import { installationOf, isOwnScript, type ProgramInstallation } from '../installation/index.ts'
import { isRuntime } from '../installation/runtime.ts'
import { SYSTEM_FOLDERS, temporaryFolders, userFolders } from '../places.ts'
import { searchPath } from '../variables.ts'
import { recent } from './recent.ts'
import { isReadable, type Rules, simplify, type View } from './rules.ts'
import { isInSecret, privateBelow, secretsBelow } from './secrets.ts'

/** The parts of a policy that decide its view. */
export interface Grant extends Pick<Required<Policy>, 'programs' | 'mounts' | 'hidden' | 'bounds'> {
  /** False for a view that goes into an image, which has a system and tools of its own. */
  hasSystem: boolean
}

const installations = recent<ProgramInstallation>()
const scans = recent<string[]>()

/** True if the folders that `buildView` would search hold so little that it need not go to another thread. */
export function isQuickToBuild({ programs, mounts, hidden, bounds }: Grant): boolean {
  const scripts = programs.filter(isSource).map((script) => dirname(trace(script).real))
  if (hidden.length > FEW_PATHS || !isSmall([...mounts, ...scripts])) return false
  const readable = programs.flatMap((program) => installedFor(program, bounds).readable)
  const isSearched = (path: string): boolean =>
    look(path)?.isDirectory() === true && basename(path) !== 'node_modules' && !isRuntime(path, bounds.projects)
  return isSmall([...new Set([...readable, bounds.root ?? []].flat())].filter(isSearched))
}

/** Searches the disk, which takes long below a large mount. */
export function buildView({ programs, mounts, bounds, hasSystem, ...grant }: Grant): {
  view: View
  milliseconds: number
} {
  const started = performance.now()
  const hidden = new Set([...grant.hidden.map((path) => trace(path).real), ...bounds.withheld])
  const rules: Rules = new Map()
  const links = new Map<string, string>()
  const follow = (path: string): string => {
    const traced = trace(path)
    for (const [link, target] of traced.links) links.set(link, target)
    return traced.real
  }
  const isAllowed = (path: string): boolean =>
    look(path) !== undefined && !ancestors(path).some((above) => hidden.has(above)) && !isInSecret(path)
  const installed = (program: string): ProgramInstallation => installedFor(program, bounds)
  const set = (paths: Iterable<string>, readable: boolean): void => {
    for (const path of paths) rules.set(path, readable)
  }

  const system = hasSystem ? SYSTEM_FOLDERS.map(follow).filter((path) => look(path)) : []
  const mounted = [...mounts, ...(bounds.root ? [bounds.root] : [])]
    .map(follow)
    .flatMap(withoutScratch)
    .filter(isAllowed)
  const tools = ['python3', 'bash'].flatMap((name) => which.sync(name, { path: searchPath(), nothrow: true }) ?? [])
  // Every box gets these tools, so it gets their runtimes alone, and not the sources that are installed as editable.
  const needed = (hasSystem ? [process.execPath, ...tools] : [])
    .flatMap((tool) => installed(tool).readable)
    .filter((path) => !look(path)?.isDirectory() || isRuntime(path, bounds.projects))
    .concat(programs.flatMap((program) => installed(program).readable))
  const installation = [...new Set(needed)].map(follow).filter(isAllowed)
  const isMounted = (path: string): boolean => mounted.some((mount) => isWithin(path, mount))

  // Later lines overrule earlier ones for the same path.
  set(system, true)
  set(
    scans('', () => privateBelow(trace('/etc').real)),
    false,
  )
  // A project may lie among the system's files, as in /usr/src/app.
  set(
    userFolders().filter((path) => !isMounted(path) && !/\/(|usr|local|s?bin|lib|share|etc)$/.test(path)),
    false,
  )
  // This package holds worlds, and the skills that a control must not see.
  set([ownPath()], false)
  set(mounted, true)
  for (const root of [...mounted, ...installation.filter((path) => !isRuntime(path, bounds.projects))]) {
    if (look(root)?.isDirectory())
      set(
        scans(root, () => secretsBelow(root)),
        false,
      )
  }
  set(installation, true)
  set([...temporaryFolders(), ...hidden], false)
  // A program that the policy names must start, wherever it lies, and our own need their imports.
  const named = programs.flatMap((program) =>
    isOwnScript(program) ? [...installed(program).files, ownPath('package.json')] : follow(program),
  )
  set(
    named.filter((path) => look(path)?.isFile()),
    true,
  )

  const simple = simplify(rules, (link) => links.set(link, readlinkSync(link)))
  const view = { rules: simple, links: new Map([...links].filter(([link]) => !isReadable(simple, link))) }
  return { view, milliseconds: performance.now() - started }
}

function installedFor(program: string, bounds: Bounds): ProgramInstallation {
  return installations(JSON.stringify([program, bounds]), () => installationOf(program, bounds))
}

/** Other runs' scratch folders appear in the temporary folder at any time, so it is never granted whole. */
function withoutScratch(mount: string): string[] {
  if (mount !== '/' && !temporaryFolders().includes(mount)) return [mount]
  const skipped = mount === '/' ? /^(proc|sys|dev|run)$/ : /^aec-\w{6}$/
  return list(mount).flatMap((entry) =>
    skipped.test(entry.name) || !(entry.isDirectory() || entry.isFile()) ? [] : withoutScratch(join(mount, entry.name)),
  )
}
