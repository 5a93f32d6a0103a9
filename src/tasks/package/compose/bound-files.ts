// Runs off the main thread.
import { realpathSync, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import type { BoundFiles } from '../../../contracts/image.ts'
import { nameOf, toBytes } from '../../../files/byte-paths.ts'
import { digestTree, markIncidental } from '../../../files/tree/digest-tree.ts'
import { folderEntry, sortTree } from '../../../files/tree/entry.ts'
import { readFolder } from '../../../files/tree/read-folder.ts'
import { shareSource } from '../../../files/tree/source.ts'
import { withholding } from '../../../files/withholding.ts'
import { ConfigError } from '../../../input/errors.ts'

/** Reads a file or a folder of a package that a service binds. `withheld` are the real paths that treatments name. */
export function readBoundFiles(path: string, withheld: string[], fixScripts: boolean): BoundFiles {
  const real = realpathSync(path)
  const isFolder = statSync(real).isDirectory()
  const isWithheld = withholding(withheld)
  if (!isFolder && isWithheld(toBytes(real)))
    throw new ConfigError({ file: path, message: 'belongs to a treatment, but every arm would get it' })
  const place = (inner: string, file: string): string | null => {
    if (nameOf(inner) === '.aec' || isWithheld(file)) return null
    if (isFolder) return inner
    return inner === toBytes(basename(real)) ? 'file' : null
  }
  const options = { top: 'files', at: '/', place, fixScripts, makeWritable: true, keepLinks: true }
  const { tree } = readFolder(isFolder ? real : dirname(real), options)
  markIncidental(tree)
  return { source: shareSource(sortTree([folderEntry(''), ...tree])), digest: digestTree(tree), isFolder }
}
