import { existsSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { cacheFolder } from '../../environments/image/build/cache.ts'
import type { Connection } from './connection.ts'
import { LEASE_MS } from './ticket.ts'

export interface Member {
  name: string
  slots: number
  running: number
}

/** The workers of a queue, and the images that each has. One that stops announcing itself drops out. */
export class Roster {
  readonly #connection: Connection
  readonly #names: string

  constructor(connection: Connection) {
    this.#connection = connection
    this.#names = connection.key('workers')
  }

  async announce(member: Member): Promise<void> {
    const { redis, key } = this.#connection
    const entry = key('worker', member.name)
    await redis.multi().set(entry, JSON.stringify(member), 'PX', LEASE_MS).sadd(this.#names, member.name).exec()
  }

  async announceImages(name: string): Promise<void> {
    const { redis, key } = this.#connection
    const images = (await readdir(join(cacheFolder(), 'recipes')).catch(() => [])).filter(hasImage)
    const set = key('images', name)
    if (images.length > 0) await redis.multi().del(set).sadd(set, images).pexpire(set, LEASE_MS).exec()
  }

  async leave(name: string): Promise<void> {
    await this.#connection.redis.del(this.#connection.key('worker', name))
  }

  async members(): Promise<Member[]> {
    const { redis, key } = this.#connection
    const names = await redis.smembers(this.#names)
    const entries = names.length > 0 ? await redis.mget(names.map((name) => key('worker', name))) : []
    const gone = names.filter((_, index) => !entries[index])
    if (gone.length > 0) await redis.srem(this.#names, gone)
    return entries.flatMap((entry) => (entry ? JSON.parse(entry) : []))
  }

  /** True if this machine lacks the image, and a worker with a free slot has it. */
  async isBetterServed(image: string): Promise<boolean> {
    if (hasImage(image)) return false
    const { redis, key } = this.#connection
    const free = (await this.members()).filter(({ slots, running }) => running < slots)
    return (await Promise.all(free.map(({ name }) => redis.sismember(key('images', name), image)))).includes(1)
  }
}

function hasImage(key: string): boolean {
  return existsSync(join(cacheFolder(), 'recipes', key, 'image'))
}
