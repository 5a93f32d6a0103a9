import type { Isolation } from '../../contracts/isolation.ts'
import { openHostBox } from '../host-box.ts'

export async function start(): Promise<Isolation> {
  return { mode: 'development_same_user', sealed: false, mapsPaths: false, open: async (policy) => openHostBox(policy) }
}
