// The images in the cache.
import { execFile } from 'node:child_process'
import { readFile, rm, symlink } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { promisify } from 'node:util'
import type { Image } from '../../../contracts/image.ts'
import { look, trace } from '../../../files/paths.ts'
import { asImageRoot } from '../id-map.ts'
import { useFolder } from './folder-lock.ts'

/** The image in a folder of the cache, or null. `aec clean` leaves it alone for as long as this process lives. */
export async function openImage(path: string): Promise<Image | null> {
  const folder = trace(path).real
  if (!(await useFolder(folder))) return null
  return { ...JSON.parse(await readFile(join(folder, 'image.json'), 'utf8')), root: join(folder, 'root') }
}

export async function linkImage(recipeFolder: string, imageFolder: string): Promise<void> {
  await rm(join(recipeFolder, 'image'), { force: true })
  await symlink(`../../images/${basename(imageFolder)}`, join(recipeFolder, 'image'))
}

/** Removes a folder whose files may belong to an image's users. */
export async function removeMapped(folder: string): Promise<void> {
  if (!look(folder)) return
  const [program = '', ...args] = asImageRoot(['rm', '-rf', '--one-file-system', '--', folder])
  await promisify(execFile)(program, args)
}
