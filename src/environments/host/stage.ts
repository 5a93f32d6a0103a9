// Runs off the main thread.
import { mkdirSync } from 'node:fs'
import { toBytes } from '../../files/byte-paths.ts'
import { layOut } from '../../files/tree/lay-out.ts'
import { treeOf, writeSource } from '../../files/tree/source.ts'
import { Stamps } from '../../files/tree/stamps.ts'
import type { LaidOut } from './copies.ts'

/** Makes a new or a used copy hold exactly the source's files. */
export function stage({ root: folder, source, stamps, moves }: LaidOut): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const root = toBytes(folder)
  layOut({
    root,
    tree: treeOf(source),
    stamps: new Stamps(root, stamps),
    write: (entry, file) => writeSource(entry, file, moves),
    renewFolders: true,
  })
}
