import type { Isolation } from '../../contracts/isolation.ts'
import { openHostBox } from '../host-box.ts'
import { scratchRoot } from '../scratch.ts'

export async function start(): Promise<Isolation> {
  // Finds a bad TMPDIR before any trial, and lets the launcher boot while the plan is made.
  scratchRoot()
  return { mode: 'development_same_user', sealed: false, mapsPaths: false, open: async (policy) => openHostBox(policy) }
}
