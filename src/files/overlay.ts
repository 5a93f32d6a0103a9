import { execFileSync, spawnSync } from 'node:child_process'
import { appendFileSync, linkSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { isWithin } from './paths.ts'
import { SYSTEM_PATH } from './system-path.ts'

/** Without the first two, a staged folder cannot be renamed, and a write parts a file from its hard links. */
const OPTIONS = 'redirect_dir=on,index=on,metacopy=on,volatile'
const SOURCE = 'aec'
const env = { PATH: SYSTEM_PATH.join(':') }

/** The kernel notes where a renamed entry came from, and has room for a path of about this length. */
export const MAX_OVERLAY_PATH = 250

/** The parts of an overlay that lives in a folder: what programs see, and what they have changed. */
export function overlayIn(folder: string): { merged: string; upper: string } {
  return { merged: `${folder}/merged`, upper: `${folder}/upper` }
}

/** Shows `lower` at the overlay's `merged`, with every change kept apart from it. Only the real root user can. */
export function mountOverlay(lower: string, folder: string): void {
  const { merged, upper } = overlayIn(folder)
  for (const part of [merged, upper, `${folder}/work`]) mkdirSync(part, { recursive: true, mode: 0o700 })
  const options = `lowerdir=${lower},upperdir=${upper},workdir=${folder}/work,${OPTIONS}`
  execFileSync('mount', ['-n', '-t', 'overlay', '-o', options, SOURCE, merged], { env, stdio: 'pipe' })
}

/** Unmounts each of our overlays below these folders, so that they can be removed. */
export function unmountOverlays(folders: string[]): void {
  if (process.platform !== 'linux') return
  const mounts = readFileSync('/proc/self/mounts', 'utf8')
    .split('\n')
    .map((line) => line.split(' '))
  const ours = mounts.flatMap(([source, point = '']) =>
    source === SOURCE && folders.some((folder) => isWithin(point, folder)) ? point : [],
  )
  if (ours.length > 0) spawnSync('umount', ['-n', '-l', '-c', ...ours], { env, stdio: 'ignore' })
}

/** Whether an overlay in this new folder behaves like a copy. The kernel may drop an option in silence, so it is tried. */
export function overlaysAreFaithful(folder: string): boolean {
  const [lower, { merged }] = [`${folder}/lower`, overlayIn(folder)]
  try {
    mkdirSync(`${lower}/folder`, { recursive: true })
    writeFileSync(`${lower}/file`, '1')
    linkSync(`${lower}/file`, `${lower}/folder/link`)
    mountOverlay(lower, folder)
    renameSync(`${merged}/folder`, `${merged}/renamed`)
    appendFileSync(`${merged}/file`, '2')
    return readFileSync(`${merged}/renamed/link`, 'utf8') === '12'
  } catch {
    return false
  } finally {
    unmountOverlays([folder])
  }
}
