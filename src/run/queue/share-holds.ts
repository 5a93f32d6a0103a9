import type { Redis } from 'ioredis'
import { holdBack, holds } from '../../gateway/backoff.ts'
import { connectRedis, queueName } from './connection.ts'

/** Makes a 429 on any worker of a queue hold back the trials of all. Gives the function that ends this. */
export async function shareHolds(redis: Redis, url: string): Promise<() => void> {
  const channel = `${queueName(url)}:holds`
  const listener = await connectRedis(url)
  listener.on('message', (_, text) => {
    const [key = '', wait] = text.split(' ')
    holdBack(key, Number(wait) || 0)
  })
  await listener.subscribe(channel)
  const publish = (key: string, wait: number): void => {
    // During an outage it would be kept, and sent when it is stale.
    if (redis.status === 'ready') redis.publish(channel, `${key} ${wait}`).catch(() => {})
  }
  holds.on('hold', publish)
  return () => {
    holds.off('hold', publish)
    listener.disconnect()
  }
}
