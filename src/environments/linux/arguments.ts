import type { Bind } from '../../contracts/isolation.ts'
import { isWithin, look } from '../../files/paths.ts'
import { ownPath } from '../../input/own-package.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { View } from '../view/index.ts'
import { HELPERS } from './listener.ts'

/** Bubblewrap takes 9,000 arguments, and each mount makes the next one slower. */
const MAX_RULES = 1500

const CONFINE = [
  ...['--unshare-all', '--die-with-parent', '--new-session', '--as-pid-1', '--cap-drop', 'ALL'],
  ...['--proc', '/proc', '--dev', '/dev'],
  // Root owns the kernel's settings, and may write many of them with no capability.
  ...['--ro-bind', '/proc/sys', '/proc/sys'],
]

export interface Layout {
  args: string[]
  /** Host paths inside binds on which something is mounted. */
  mountPoints: { path: string; isFolder: boolean }[]
}

/** Bubblewrap's arguments for a view of the host with a trial's binds on top. */
export function layOut(
  { rules, links }: View,
  binds: Required<Bind>[],
  temporary: string,
  hasNetwork: boolean,
): Layout {
  if (rules.size > MAX_RULES) {
    const cause = `the mounts hold ${rules.size} separate places to hide; the limit is ${MAX_RULES}`
    throw new InvalidTrial('staging_failed', `${cause}. Mount a smaller folder.`)
  }
  const steps: [at: string, ...args: string[]][] = []
  const readOnly = ['/']
  const mountPoints = new Map<string, boolean>()
  const shells = new Set<string>()
  const cover = (at: string): void => {
    steps.push([at, '--tmpfs'])
    readOnly.push(at)
  }
  // An installation may lie below the place of a bind, as /root/.pyenv does below /root. It then hangs from one
  // mount point, which a program can neither move nor replace. Where both want the same place, the bind has it.
  const makeRoom = (path: string, isFolder: boolean | null): boolean => {
    const bind = binds.findLast(({ at }) => isWithin(path, at))
    if (!bind) return true
    const [name, deeper] = path.slice(bind.at.length + 1).split('/')
    if (!name || bind.at === bind.host || (!bind.writable && !look(`${bind.host}/${name}`))) return false
    if (!deeper && isFolder === null) return false
    mountPoints.set(`${bind.host}/${name}`, Boolean(deeper || isFolder))
    if (deeper) shells.add(`${bind.at}/${name}`)
    return true
  }

  const granted: string[] = []
  for (const [path, readable] of rules) {
    const stats = look(path)
    const isShadowed = (): boolean => {
      const bind = binds.findLast(({ at }) => isWithin(path, at))
      return bind !== undefined && !granted.some((grant) => isWithin(path, grant) && isWithin(grant, bind.at))
    }
    if (!stats || (readable ? !makeRoom(path, stats.isDirectory()) : isShadowed())) continue
    if (readable) {
      granted.push(path)
      steps.push([path, '--ro-bind-try', path])
    } else if (stats.isDirectory()) cover(path)
    else steps.push([path, '--ro-bind', '/dev/null'])
  }
  for (const [path, target] of links) if (makeRoom(path, null)) steps.push([path, '--symlink', target])
  for (const shell of shells) if (!granted.includes(shell)) cover(shell)
  for (const { host, at, writable } of binds) steps.push([at, writable ? '--bind' : '--ro-bind', host])
  if (hasNetwork) steps.push([HELPERS, '--ro-bind', ownPath('assets/sandbox')])

  const mounts = steps.sort(([a], [b]) => a.length - b.length).flatMap(([at, ...args]) => [...args, at])
  const inMemory = [...new Set(['/tmp', '/var/tmp', temporary])]
    .filter((folder) => !binds.some(({ at }) => at === folder))
    .flatMap((folder) => ['--perms', '1777', '--tmpfs', folder])
  return {
    args: [...CONFINE, ...inMemory, ...mounts, ...readOnly.flatMap((at) => ['--remount-ro', at])],
    mountPoints: [...mountPoints].map(([path, isFolder]) => ({ path, isFolder })),
  }
}
