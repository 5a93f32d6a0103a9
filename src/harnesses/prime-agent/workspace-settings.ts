import { lstatSync, mkdtempSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import type { Run } from '../run.ts'

/**
 * No flag stops Prime from obeying settings and system prompts in the workspace's `.prime/`, so that folder is moved
 * out for the session. The returned function puts it back, unless the agent has made its own.
 */
export function hideWorkspaceSettings({ session, context }: Run): () => void {
  const folder = join(session.scene.workspace.host, '.prime')
  if (!lstatSync(folder, { throwIfNoEntry: false })) return () => {}
  const aside = join(mkdtempSync(join(context.scratch, 'prime-')), '.prime')
  renameSync(folder, aside)
  return () => {
    try {
      if (!lstatSync(folder, { throwIfNoEntry: false })) renameSync(aside, folder)
    } catch {
      // The agent removed or locked its workspace, which is its own failure and is scored.
    }
  }
}
