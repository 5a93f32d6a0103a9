import { lstatSync } from 'node:fs'
import { posix } from 'node:path'
import { below, onDisk, targetOf } from '../../files/byte-paths.ts'
import { isWithin } from '../../files/paths.ts'

/** As in Linux. */
const MAX_HOPS = 40
/** What a program finds here depends on who it is. */
const PER_PROGRAM = ['/proc', '/dev']
const HARMLESS_DEVICE = /^\/dev\/(null|zero|full|u?random|tty|stdout|stderr)$/

/** The file system as a scorer's program will see it. All paths are byte paths. */
export interface LinkView {
  /** The host folder that holds the work. */
  root: string
  /** Where programs see the folders at the top of the work. Scorers keep files of their own in the `temporary` ones. */
  shared: { at: string; folder: string; temporary?: boolean }[]
  /** Where the agent had folders of its own, such as its HOME. */
  agentsOwn: string[]
  /** What only scorers can read. */
  scorersOwn: string[]
}

/** Where a link leads. */
export type LinkEnd =
  | { in: 'work'; path: string }
  /** Into a folder that was the agent's own. */
  | { in: 'agent'; at: string }
  | { in: 'host'; path: string }
  /** To, through or just above something that the agent could not read. */
  | { in: 'forbidden' }
  | { in: 'nowhere' }

/**
 * Follows a link of the work as a scorer's kernel would, but opens nothing. A name that is missing now is passed by its
 * spelling, since a scorer may yet make it.
 */
export function endOfLink(path: string, view: LinkView): LinkEnd {
  const top = view.shared.find(({ folder }) => isWithin(path, folder))
  if (!top) return { in: 'nowhere' }
  const names = (top.at + path.slice(top.folder.length)).split('/')
  let place = '/'
  for (let name = names.shift(), hops = 0; name !== undefined; name = names.shift()) {
    const next = posix.join(place, name)
    const own = view.agentsOwn.find((at) => isWithin(next, at))
    if (own) return { in: 'agent', at: own }
    if (PER_PROGRAM.some((at) => isWithin(next, at)))
      return HARMLESS_DEVICE.test([next, ...names].join('/')) ? { in: 'nowhere' } : { in: 'forbidden' }
    if (isScorersOwn(next, view)) return { in: 'forbidden' }
    const link = linkAt(next, view)
    if (link === null) place = next
    else if (++hops > MAX_HOPS) return { in: 'nowhere' }
    else {
      names.unshift(...link.split('/'))
      if (link.startsWith('/')) place = '/'
    }
  }
  const shared = sharedAt(place, view)
  if ([...PER_PROGRAM, ...view.scorersOwn].some((at) => isWithin(at, place))) return { in: 'forbidden' }
  if (shared && statsAt(below(view.root, shared.path))) return { in: 'work', path: shared.path }
  // An installation or a mount may lie below a shared folder's path.
  if (statsAt(place)) return { in: 'host', path: place }
  return shared?.temporary ? { in: 'forbidden' } : { in: 'nowhere' }
}

/** The nearest folder decides: `/logs` is a scorer's, but `/logs/artifacts` is shared. A path may pass `/logs` to get there. */
function isScorersOwn(place: string, view: LinkView): boolean {
  const own = view.scorersOwn.filter((at) => isWithin(place, at))
  return own.some(
    (at) => !view.shared.some((top) => isWithin(top.at, at) && (isWithin(place, top.at) || isWithin(top.at, place))),
  )
}

function sharedAt(place: string, { shared }: LinkView): { path: string; temporary?: boolean } | null {
  const [top] = shared.filter(({ at }) => isWithin(place, at)).sort((a, b) => b.at.length - a.at.length)
  return top ? { path: top.folder + place.slice(top.at.length), temporary: top.temporary } : null
}

function linkAt(place: string, view: LinkView): string | null {
  const shared = sharedAt(place, view)
  const inWork = shared && below(view.root, shared.path)
  const isInWork = inWork !== null && statsAt(inWork) !== undefined
  // The host's own links count only outside the work, or in a mount that lies below a temporary folder.
  if (shared && !isInWork && !shared.temporary) return null
  const file = isInWork ? inWork : place
  return statsAt(file)?.isSymbolicLink() ? targetOf(file) : null
}

function statsAt(file: string): ReturnType<typeof lstatSync> {
  try {
    return lstatSync(onDisk(file), { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}
