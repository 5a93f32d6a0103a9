import { holdBack, holds } from '../../gateway/backoff.ts'
import type { Connection } from './connection.ts'

/** Makes a 429 on any worker of a queue hold back the trials of all. Gives the function that ends this. */
export async function shareHolds({ redis, key, listen, publish }: Connection): Promise<() => void> {
  const channel = key('holds')
  await listen(channel, (text) => {
    const [provider = '', wait] = text.split(' ')
    holdBack(provider, Number(wait) || 0)
  })
  // A hold also lasts as a key, for the workers that start during it.
  for (const provider of await redis.smembers(channel)) holdBack(provider, await redis.pttl(key('hold', provider)))
  const share = (provider: string, wait: number): void => {
    publish(channel, `${provider} ${wait}`)
    const lasting = redis.multi().set(key('hold', provider), '', 'PX', Math.max(1, Math.ceil(wait)))
    lasting
      .sadd(channel, provider)
      .exec()
      .catch(() => {})
  }
  holds.on('hold', share)
  return () => holds.off('hold', share)
}
