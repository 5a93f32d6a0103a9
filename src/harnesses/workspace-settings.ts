import type { BigIntStats } from 'node:fs'
import { chmod, lstat, mkdtemp, readdir, rename, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { removeTreeAsync } from '../files/remove-tree.ts'
import type { Setup } from './setup.ts'

const OWNER_ACCESS = 0o700

/**
 * Some agents obey settings and prompts in the workspace whatever their flags say, so those are moved out for the
 * session. The returned function puts them back, and may be called only when no process of the agent is left.
 */
export async function hideWorkspaceSettings({ session }: Setup, names: string[]): Promise<() => Promise<void>> {
  const workspace = session.scene.workspace.host
  const found = await Promise.all(names.map((name) => statOf(join(workspace, name))))
  const present = names.filter((_, index) => found[index])
  if (present.length === 0) return async () => {}
  // Beside the workspace, where no box sees it, since a rename cannot cross file systems.
  const aside = await mkdtemp(`${workspace}-aside-`)
  await moveEntries(workspace, aside, present)
  return async () => {
    await moveEntries(aside, workspace, present)
    await removeTreeAsync(aside)
  }
}

/** Where both sides have a name, two folders are merged. Otherwise the target stays, since the agent made it. */
async function moveEntries(source: string, target: string, names?: string[]): Promise<void> {
  // The agent may have removed the target, or put a link in its place.
  if (!(await statOf(target))?.isDirectory()) return
  await leavingNoTrace(source, source, () =>
    leavingNoTrace(target, target, async () => {
      for (const name of names ?? (await readdir(source))) await moveEntry(join(source, name), join(target, name))
    }),
  )
}

async function moveEntry(from: string, to: string): Promise<void> {
  const isFolder = (await lstat(from)).isDirectory()
  if (await statOf(to)) {
    if (isFolder) await moveEntries(from, to)
  } else if (isFolder) await leavingNoTrace(from, to, () => rename(from, to))
  else await rename(from, to)
}

/** Unlocks a folder for some work, then gives it its mode and times again, at the path where it is afterwards. */
async function leavingNoTrace(folder: string, afterwards: string, work: () => Promise<void>): Promise<void> {
  const { mode, atimeNs, mtimeNs } = await lstat(folder, { bigint: true })
  await chmod(folder, Number(mode) | OWNER_ACCESS)
  await work()
  await utimes(afterwards, secondsOf(atimeNs), secondsOf(mtimeNs))
  await chmod(afterwards, Number(mode))
}

/** Node cuts a time down to whole microseconds. Half of one is added, so that rounding cannot cost another. */
function secondsOf(nanoseconds: bigint): number {
  return (Number(nanoseconds / 1000n) + 0.5) / 1e6
}

function statOf(path: string): Promise<BigIntStats | null> {
  return lstat(path, { bigint: true }).catch(() => null)
}
