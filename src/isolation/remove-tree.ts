import { chmodSync, lstatSync, readdirSync, renameSync, rmdirSync, unlinkSync } from 'node:fs'

/** Well below PATH_MAX on every system, with room for one more name. */
const MAX_PATH_BYTES = 700
const SLASH = Buffer.from('/')

/** Removes a file or folder that an agent has had: any modes, any names, any depth. It follows no link. */
export function removeTree(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (!stats) return
  const root = Buffer.from(path)
  if (!stats.isDirectory()) {
    ifPresent(() => unlinkSync(root))
    return
  }
  const pending = [root]
  let moved = 0
  const empty = (folder: Buffer): void => {
    chmodSync(folder, 0o700)
    if (folder.length > Math.max(MAX_PATH_BYTES, root.length + 40)) {
      const nearer = Buffer.from(`${path}/.deep-${Date.now()}-${moved++}`)
      renameSync(folder, nearer)
      pending.push(nearer)
      return
    }
    for (const entry of readdirSync(folder, { withFileTypes: true, encoding: 'buffer' })) {
      const child = Buffer.concat([folder, SLASH, entry.name])
      ifPresent(() => (entry.isDirectory() ? empty(child) : unlinkSync(child)))
    }
    if (folder !== root) rmdirSync(folder)
  }
  for (const folder of pending) ifPresent(() => empty(folder))
  ifPresent(() => rmdirSync(root))
}

function ifPresent(remove: () => void): void {
  try {
    remove()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
  }
}
