import type { World } from '../contracts/world.ts'

/** Gives a world its types. The definition is checked when it is loaded. */
export function defineWorld<Profile, State>(world: World<Profile, State>): World<Profile, State> {
  return world
}
