import { SIDE_FOLDERS, WORKSPACE } from '../../evidence/work/work.ts'
import { folderEntry, sortTree, type Tree } from '../../files/tree/entry.ts'

/** An empty workspace, with the folders that lie beside it. */
export function emptyTree(): Tree {
  const modes = { '': 0o700, [WORKSPACE]: 0o755, ...SIDE_FOLDERS }
  return sortTree(Object.entries(modes).map(([path, mode]) => folderEntry(path, mode)))
}
