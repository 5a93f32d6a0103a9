import { mkdir, rename } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/**
 * - `images/ID`: an image's `root` and `image.json`. It appears whole, by a rename.
 * - `recipes/KEY`: `build.log`, `image` (a link to the image's folder), and `scratch` during a build.
 * - `verifier-caches/ID`: what verifiers downloaded in that image.
 * - `git/KEY`: a repository's files at one commit.
 * - `clones/KEY`: the repository of a `workspace`, from a URL or a bundle.
 * - `workspaces/KEY` and `workspace-layers/KEY`: a workspace after its set-up, for the host and for an image.
 *
 * A name that starts with a dot is being made or removed. A folder's time is that of its last use.
 */
export type CachePart = 'images' | 'recipes' | 'verifier-caches' | 'git' | 'clones' | 'workspaces' | 'workspace-layers'

export function cacheFolder(): string {
  const { AEC_CACHE_DIR, XDG_CACHE_HOME } = process.env
  return resolve(AEC_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'vitest-aec'))
}

/** Makes a part of the cache, and gives its path. Only we may enter, since images hold setuid programs. */
export async function cachePart(part: CachePart): Promise<string> {
  const folder = join(cacheFolder(), part)
  await mkdir(folder, { recursive: true, mode: 0o700 })
  return folder
}

/** Gives a finished folder its name in the cache, unless another run has put the same there. */
export async function putInPlace(finished: string, folder: string): Promise<void> {
  await rename(finished, folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOTEMPTY' && error.code !== 'EEXIST') throw error
  })
}
