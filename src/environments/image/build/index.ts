import { join } from 'node:path'
import pLimit from 'p-limit'
import type { Image, Recipe } from '../../../contracts/image.ts'
import { blame } from '../../../validity/invalid-trial.ts'
import { cacheFolder } from './cache.ts'
import { makeImage } from './make.ts'
import { openImage } from './store.ts'

export { imageObstacle } from './obstacles.ts'
export { cacheFolder }

/** A build takes cores from trials whose clocks are running. */
const inTurn = pLimit(2)

interface Request {
  image: Promise<Image>
  isSettled: boolean
  waiters: number
  stop: AbortController
}

const requests = new Map<string, Request>()

/**
 * The image of a recipe, from the cache or else made now. This process remembers the outcome, a failure too. The
 * signal ends this caller's wait with its reason, and the build ends when nobody waits for it.
 */
export async function imageOf(recipe: Recipe, signal: AbortSignal): Promise<Image> {
  signal.throwIfAborted()
  const link = join(cacheFolder(), 'recipes', recipe.key, 'image')
  const request = requests.get(link) ?? startRequest(recipe, link)
  requests.set(link, request)
  if (request.isSettled) return request.image
  request.waiters++
  return new Promise((resolve, reject) => {
    const leave = (): void => {
      reject(signal.reason)
      if (--request.waiters > 0 || request.isSettled) return
      requests.delete(link)
      request.stop.abort()
    }
    signal.addEventListener('abort', leave, { once: true })
    request.image.then(resolve, reject).finally(() => signal.removeEventListener('abort', leave))
  })
}

function startRequest(recipe: Recipe, link: string): Request {
  const stop = new AbortController()
  const find = async (): Promise<Image> => {
    try {
      return (await openImage(link)) ?? (await inTurn(() => makeImage(recipe, stop.signal)))
    } catch (error) {
      throw blame('image_failed', error)
    } finally {
      request.isSettled = true
    }
  }
  const request: Request = { image: find(), isSettled: false, waiters: 0, stop }
  return request
}
