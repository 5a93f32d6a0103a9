import { mkdirSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import which from 'which'
import { isWithin, list, look, trace } from '../../files/paths.ts'
import { interpreterOf, readHead } from '../installation/index.ts'
import { behindShim } from '../installation/shim.ts'
import { HELPERS } from '../linux/listener.ts'
import { SYSTEM_FOLDERS } from '../places.ts'
import { scratchRoot } from '../scratch.ts'
import { searchPath } from '../variables.ts'
import { type View, type ViewPolicy, viewOf } from '../view/index.ts'
import { isReadable } from '../view/rules.ts'
import { type Linkage, linkageOf } from './kit.ts'
import { quote } from './quote.ts'

/** The host's files lie below this, at their own paths. Nothing is mounted where a program could have put a link. */
const HOST = '/aec/host'
const STARTERS = '/aec/bin'

/** The host's programs and mounts, as guests in an image. */
export interface Guests {
  /** Bubblewrap's arguments that mount them. */
  args: string[]
  /** The links by which they also have their host paths, where the image has nothing of its own. */
  links: Record<string, string>
  /** Folders for the end of PATH. */
  path: string[]
  canRead(host: string): boolean
  /** A command of the host's as it has to be given in the image. Any other is left as it is. */
  command(words: string[]): string[]
}

const made = new WeakMap<View, Promise<Guests>>()
let serial = 0

export async function guestsOf(policy: ViewPolicy): Promise<Guests> {
  const view = await viewOf(policy, false)
  const guests = made.get(view) ?? invite(view, policy.programs)
  made.set(view, guests)
  return guests
}

async function invite(view: View, programs: string[]): Promise<Guests> {
  const folder = join(scratchRoot(), `starters${serial++}`)
  const starters = new Map<string, string>()
  const needed = new Set<string>()
  for (const binary of new Set(programs.flatMap((program) => startOf(program).slice(0, 1)))) {
    const linkage = await linkageOf(binary)
    if (!linkage) continue
    const name = basename(binary)
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, name), starterOf(binary, linkage), { mode: 0o755 })
    starters.set(binary, `${STARTERS}/${name}`)
    for (const path of [...libraryFolders(linkage), ...standardLibrariesOf(binary)]) needed.add(path)
  }
  const beside = [...needed].filter((path) => !isReadable(view.rules, path))
  const isStarted = starters.size > 0
  return {
    args: [...mountsOf(view, beside), ...(isStarted ? ['--ro-bind', folder, STARTERS] : [])],
    links: linksOf(view),
    path: [...starters.values()].includes(`${STARTERS}/node`) ? [STARTERS] : [],
    canRead: (host) => isReadable(view.rules, host),
    command([program = '', ...args]) {
      if (!programs.includes(program)) return [program, ...args]
      const [binary = program, ...words] = startOf(program)
      const inside = (word: string): string => (word === program || programs.includes(word) ? realInside(word) : word)
      return [starters.get(binary) ?? realInside(binary), ...[...words, ...args].map(inside)]
    },
  }
}

/** The binary that runs when a program is started, and the words that it gets first. Empty for a file that cannot start. */
function startOf(program: string): string[] {
  const file = behindShim(program)
  const head = readHead(file)
  if (head.startsWith('\x7fELF')) return [file]
  const name = interpreterOf(head).at(-1)
  const interpreter = name?.startsWith('/') ? name : name && which.sync(name, { path: searchPath(), nothrow: true })
  if (!name || !interpreter) return []
  const line = head.split('\n')[0]?.trim().split(/\s+/) ?? []
  const flags = line.slice(line.findIndex((word) => word.endsWith(name)) + 1)
  return [...startOf(interpreter), ...flags, program]
}

/** A script that starts a binary with the host's loader and libraries, whatever the image has. */
function starterOf(binary: string, linkage: Linkage): string {
  const libraries = libraryFolders(linkage).map((folder) => HOST + folder)
  const loader = [realInside(linkage.loader), '--library-path', libraries.join(':')]
  // Python finds its virtual environment from this name.
  const name = /^python/.test(basename(binary)) ? ['--argv0', HOST + binary] : []
  const preload = basename(binary) === 'node' ? ['--require', `${HELPERS}/exec-path.cjs`] : []
  return `#!/bin/sh\nexec ${quote(...loader, ...name, realInside(binary), ...preload)} "$@"\n`
}

function libraryFolders({ loader, libraries }: Linkage): string[] {
  return [...new Set([...libraries, loader].map((file) => dirname(trace(file).real)))]
}

/** A Python of the system has no prefix of its own to be granted. */
function standardLibrariesOf(binary: string): string[] {
  const real = trace(binary).real
  const lib = join(real, '../../lib')
  if (!/^python/.test(basename(real))) return []
  return list(lib).flatMap(({ name }) => (name.startsWith('python3') ? join(lib, name) : []))
}

function realInside(path: string): string {
  return HOST + trace(behindShim(path)).real
}

function mountsOf({ rules, links }: View, beside: string[]): string[] {
  const steps: [at: string, ...args: string[]][] = beside.map((path) => [path, '--ro-bind', path])
  for (const [path, readable] of rules) {
    const stats = look(path)
    if (readable) steps.push([path, '--ro-bind-try', path])
    else if (stats) steps.push(stats.isDirectory() ? [path, '--tmpfs'] : [path, '--ro-bind', '/dev/null'])
  }
  for (const [path, target] of links) {
    if (!beside.some((folder) => isWithin(path, folder)))
      steps.push([path, '--symlink', target.startsWith('/') ? HOST + target : target])
  }
  // Bubblewrap would make the folders above a mount for root alone.
  return steps
    .sort(([a], [b]) => a.length - b.length)
    .flatMap(([at, ...args]) => ['--dir', dirname(HOST + at), ...args, HOST + at])
}

/** The system's own folders get none, since that would give the image tools that its author did not. */
function linksOf({ rules, links }: View): Record<string, string> {
  const granted = [...rules].flatMap(([path, readable]) => (readable ? path : []))
  const tops = granted.filter((path) => !granted.some((above) => above !== path && isWithin(path, above)))
  const paths = [...tops, ...[...links.keys()].filter((link) => !tops.some((top) => isWithin(link, top)))]
  const own = paths.filter((path) => !SYSTEM_FOLDERS.some((folder) => isWithin(path, folder)))
  return Object.fromEntries(own.map((path) => [path, HOST + path]))
}
