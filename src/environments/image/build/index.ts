import { join } from 'node:path'
import pLimit from 'p-limit'
import type { Image, Recipe } from '../../../contracts/image.ts'
import { failAs } from '../../../validity/invalid-trial.ts'
import { SharedJob } from '../../shared-job.ts'
import { cacheFolder } from './cache.ts'
import { makeImage } from './make.ts'
import { openImage } from './store.ts'

export { imageObstacle } from './obstacles.ts'
export { cacheFolder }

/** A build takes cores from trials whose clocks are running. */
const inTurn = pLimit(2)

const jobs = new Map<string, SharedJob<Image>>()

/**
 * The image of a recipe, from the cache or else made now. This process remembers the outcome, a failure too. The
 * signal ends this caller's wait with its reason, and the build ends when nobody waits for it.
 */
export function imageOf(recipe: Recipe, signal: AbortSignal): Promise<Image> {
  const link = join(cacheFolder(), 'recipes', recipe.key, 'image')
  const job = jobs.get(link) ?? new SharedJob<Image>()
  jobs.set(link, job)
  const find = async (stop: AbortSignal): Promise<Image> =>
    (await openImage(link)) ?? inTurn(() => makeImage(recipe, stop))
  return job.result((stop) => find(stop).catch(failAs('image_failed')), signal)
}
