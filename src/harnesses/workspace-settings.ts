import { lstatSync, mkdtempSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import type { Setup } from './setup.ts'

/**
 * Some agents obey settings and prompts in the workspace whatever their flags say, so those are moved out for the
 * session. The returned function puts each back, unless the agent has made its own.
 */
export function hideWorkspaceSettings({ session, context }: Setup, names: string[]): () => void {
  const exists = (path: string): boolean => Boolean(lstatSync(path, { throwIfNoEntry: false }))
  const paths = names.map((name) => join(session.scene.workspace.host, name)).filter(exists)
  const moved = paths.map((path) => ({ path, aside: join(mkdtempSync(join(context.scratch, 'aside-')), 'kept') }))
  for (const { path, aside } of moved) renameSync(path, aside)
  return () => {
    for (const { path, aside } of moved) {
      try {
        if (!exists(path)) renameSync(aside, path)
      } catch {
        // The agent removed or locked its workspace, which is its own failure and is scored.
      }
    }
  }
}
