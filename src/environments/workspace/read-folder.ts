// Runs off the main thread.
import type { Source } from '../../contracts/environment.ts'
import { nameOf } from '../../files/byte-paths.ts'
import { digestTree, markIncidental } from '../../files/tree/digest-tree.ts'
import { folderEntry, sortTree } from '../../files/tree/entry.ts'
import { readFolder } from '../../files/tree/read-folder.ts'
import { shareSource } from '../../files/tree/source.ts'
import { DEFAULT_WORKDIR } from '../host/bare.ts'

/** A history could hold what no agent may see, and so could a run. */
const LEFT_OUT = ['.git', '.aec']

export interface SuiteFolder {
  source: Source
  digest: string
  /** The real paths that its links lead out to. */
  linked: string[]
}

/** Reads a folder that a suite names for the workspace, as `top`. `beside` are empty folders, with their modes. */
export function readSuiteFolder(folder: string, top: string, beside: Record<string, number>): SuiteFolder {
  const place = (path: string): string | null => (LEFT_OUT.includes(nameOf(path)) ? null : path)
  const { tree, followed } = readFolder(folder, {
    top,
    at: DEFAULT_WORKDIR,
    place,
    fixScripts: false,
    makeWritable: false,
  })
  markIncidental(tree)
  const others = Object.entries({ '': 0o700, ...beside }).map(([path, mode]) => folderEntry(path, mode))
  return {
    source: shareSource(sortTree([...others, ...tree])),
    digest: digestTree(tree),
    linked: [...followed.values()],
  }
}
