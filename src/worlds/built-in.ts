import type { World } from '../contracts/world.ts'

export interface BuiltInWorld {
  /**
   * Stands for the world's code in its tasks' digests, which have to be the same from every build. Raise it with any
   * change to the rules, the wording, the score or the seeded family.
   */
  version: number
  load(): Promise<{ default: World }>
}

export const BUILT_IN_WORLDS: ReadonlyMap<string, BuiltInWorld> = new Map<string, BuiltInWorld>([
  ['dam-seepage', { version: 1, load: () => import('./dam-seepage/world.ts') }],
  ['pump-station', { version: 2, load: () => import('./pump-station/world.ts') }],
  ['hydraulic-review', { version: 2, load: () => import('./hydraulic-review/world.ts') }],
])

export function isBuiltInWorld(name: string): boolean {
  return BUILT_IN_WORLDS.has(name)
}
