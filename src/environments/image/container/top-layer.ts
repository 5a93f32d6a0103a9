// Runs off the main thread.
import { execFileSync } from 'node:child_process'
import { chmodSync, mkdirSync, renameSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Source } from '../../../contracts/environment.ts'
import { WORKSPACE } from '../../../evidence/work/work.ts'
import { toBytes, toText } from '../../../files/byte-paths.ts'
import { ancestors, look } from '../../../files/paths.ts'
import { Stamps } from '../../../files/tree/stamps.ts'
import { stage } from '../../host/stage.ts'
import { asImageRoot } from '../id-map.ts'
import { Layers } from './inside-paths.ts'

const MOUNT_POINTS = ['/proc', '/dev', '/sys', '/aec', '/tests', '/logs']
/** From the folders below `$1` to those below `$2`. Only the image's root can look into the homes of its other users. */
const COPY_ATTRIBUTES = `from=$1 to=$2; shift 2
for folder; do
  [ -d "$from$folder" ] && [ ! -h "$from$folder" ] || continue
  for tool in chown chmod touch; do $tool --reference="$from$folder" "$to$folder"; done
done`

/** What we lay over an image, as an engine does when it makes a container. */
export interface TopLayer {
  imageRoot: string
  /** Folders that must exist, such as the working directory. */
  folders: string[]
  /** Texts by their paths, such as `/etc/hosts`. */
  files: Record<string, string>
  /** Targets by their links' paths. One is left out where the image has something of its own. */
  links: Record<string, string>
  /** An author's files, and the folder that gets them. */
  upload: { source: Source; to: string } | null
}

/** Makes the layer in the new folder `root`. Gives the links that were left out. */
export function makeTopLayer(root: string, { imageRoot, folders, files, links, upload }: TopLayer): string[] {
  const image = new Layers([toBytes(imageRoot)])
  const resolve = (path: string): string => toText(image.resolve(toBytes(path)))
  const original = (path: string) => image.find(toBytes(path))[0]?.stats
  const made = new Set<string>()
  const makeFolder = (path: string): void => {
    mkdirSync(join(root, path), { recursive: true })
    for (const folder of ancestors(path)) made.add(folder)
  }

  if (upload) {
    const { source } = upload
    const [staged, to] = [`${root}-files`, resolve(upload.to)]
    stage({ root: staged, source, stamps: Stamps.blank(source.entries), moves: {} })
    makeFolder(to)
    renameSync(join(staged, WORKSPACE), join(root, to))
  }
  for (const folder of [...MOUNT_POINTS, ...folders.map(resolve)]) makeFolder(folder)
  for (const [path, text] of Object.entries(files)) {
    makeFolder(resolve(dirname(path)))
    const file = join(root, resolve(dirname(path)), path.slice(dirname(path).length))
    writeFileSync(file, text)
    chmodSync(file, 0o644)
  }
  const leftOut = Object.keys(links).filter((path) => {
    const place = resolve(path)
    const isBlocked = (above: string): boolean => MOUNT_POINTS.includes(above) || original(above)?.isFile() === true
    if (original(place) || look(join(root, place)) || ancestors(place).some(isBlocked)) return true
    makeFolder(dirname(place))
    symlinkSync(links[path] as string, join(root, place))
    return false
  })

  // An overlay shows the mode, time and owner of a folder's topmost layer.
  let hasOtherOwners = false
  for (const folder of made) {
    const stats = original(folder)?.isDirectory() ? original(folder) : undefined
    const path = join(root, folder)
    chmodSync(path, stats?.mode ?? 0o755)
    if (stats) utimesSync(path, stats.atime, stats.mtime)
    if (stats && (stats.uid !== process.getuid?.() || stats.gid !== process.getgid?.())) hasOtherOwners = true
  }
  if (hasOtherOwners) {
    const [shell = '', ...args] = asImageRoot(['/bin/sh', '-ec', COPY_ATTRIBUTES, 'sh', imageRoot, root, ...made])
    execFileSync(shell, args, { stdio: 'pipe' })
  }
  return leftOut
}
