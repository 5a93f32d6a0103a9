import { resolve } from 'node:path'
import type { Recipe } from '../../../contracts/image.ts'
import { digestOf } from '../../../files/digest.ts'
import { offThread } from '../../../files/off-thread.ts'

const reader = offThread<typeof import('./context.ts')>('environments/image/build/context.ts')

export interface RecipeOptions {
  /** The build's context. */
  folder: string
  /** Absolute, or relative to `folder`. It may lie outside it. */
  dockerfile: string
  args: Record<string, string>
  target: string | null
  seconds: number
  /** The real paths that treatments name. */
  withheld: string[]
}

export function namedRecipe(name: string, seconds: number): Recipe {
  const digest = digestOf({ name })
  return { digest, key: digest, label: name, seconds, name }
}

/** Reads a Dockerfile and its context. Throws a ConfigError if either is missing. */
export async function readRecipe(options: RecipeOptions): Promise<Recipe> {
  const { folder, args, target, seconds, withheld } = options
  const dockerfile = resolve(folder, options.dockerfile)
  const { files, portable, exact } = await reader.readContext(folder, dockerfile, withheld)
  const [digest, key] = [digestOf([portable, args, target]), digestOf([exact, args, target])]
  return { digest, key, label: dockerfile, seconds, files, args, target }
}
