import { dirname } from 'node:path'
import which from 'which'
import { isWithin, look, trace } from '../../../files/paths.ts'
import { interpreterOf, readHead } from '../../installation/index.ts'
import { behindShim } from '../../installation/shim.ts'
import { SYSTEM_FOLDERS } from '../../places.ts'
import { searchPath } from '../../variables.ts'
import { type View, type ViewPolicy, viewOf } from '../../view/index.ts'
import { isReadable } from '../../view/rules.ts'
import { HOST, makeStarters, realInside } from './starters.ts'

/** The host's programs and mounts, as guests in an image. */
export interface Guests {
  /** Bubblewrap's arguments that mount them. */
  args: string[]
  /** The links by which they also have their host paths, where the image has nothing of its own. */
  links: Record<string, string>
  /** Folders for the end of PATH. */
  path: string[]
  canRead(host: string): boolean
  /** Where one of their files, or the script that starts one of their binaries, is found in the image. */
  pathOf(host: string): string
  /** A command of the host's as it has to be given in the image. Any other is left as it is. */
  command(words: string[]): string[]
}

const made = new WeakMap<View, Promise<Guests>>()

export async function guestsOf(policy: ViewPolicy): Promise<Guests> {
  const view = await viewOf(policy, false)
  const guests = made.get(view) ?? invite(view, policy.programs)
  made.set(view, guests)
  return guests
}

async function invite(view: View, programs: string[]): Promise<Guests> {
  const binaries = [...new Set(programs.flatMap((program) => startOf(program).slice(0, 1)))]
  const starters = await makeStarters(binaries)
  const beside = starters.needs.filter((path) => !isReadable(view.rules, path))
  const canRead = (host: string): boolean => isReadable(view.rules, trace(host).real)
  const pathOf = (host: string): string => starters.scripts.get(host) ?? (canRead(host) ? realInside(host) : host)
  // A package may well start a binary of its own, which needs the host's loader even in an image with another C library.
  const hasPackages = programs.some((program) => trace(program).real.includes('/node_modules/'))
  return {
    args: [...mountsOf(view, beside), ...starters.args],
    links: { ...linksOf(view), ...(hasPackages && starters.loaderLinks) },
    path: starters.path,
    canRead,
    pathOf,
    command([program = '', ...args]) {
      if (!programs.includes(program)) return [program, ...args]
      const start = startOf(program)
      const words = [...(start.length > 0 ? start : [program]), ...args]
      return words.map((word, index) => (index === 0 || programs.includes(word) ? pathOf(word) : word))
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
