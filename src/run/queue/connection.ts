import { setTimeout as sleep } from 'node:timers/promises'
import { Redis, type RedisOptions } from 'ioredis'
import { ConfigError } from '../../input/errors.ts'

const RECONNECT_MS = 250
const CONNECT_SECONDS = 5
const KEEP_ALIVE_MS = 5000
/** How long a question waits for its answer. */
export const ANSWER_MS = 2000

/** A process's connections to one queue. */
export interface Connection {
  name: string
  /** For BullMQ. Its commands wait out an outage. */
  patient: Redis
  /** Its commands fail during an outage, and are never sent late. */
  redis: Redis
  /** A key or a channel of this queue, beside BullMQ's. */
  key(...parts: string[]): string
  /** One of BullMQ's keys. */
  bullKey(part: string): string
  listen(channel: string, onMessage: (text: string) => void): Promise<void>
  /** During an outage, the message is dropped. */
  publish(channel: string, text: string): void
  close(): void
}

/** Fails at once if the server does not answer now. The queue's name is the URL's fragment. */
export async function connect(url: string): Promise<Connection> {
  if (!/^rediss?:\/\//.test(url) || !URL.canParse(url))
    throw new ConfigError('the queue must be a URL such as redis://127.0.0.1:6379')
  const name = new URL(url).hash.slice(1) || 'aec'
  if (name.includes(':')) throw new ConfigError(`the queue's name "${name}" cannot hold a colon`)
  const prompt = { enableOfflineQueue: false, autoResendUnfulfilledCommands: false, commandTimeout: ANSWER_MS }
  const clients = [clientFor(url), clientFor(url, prompt), clientFor(url)] as const
  const [patient, redis, listener] = clients
  const close = (): void => {
    for (const client of clients) client.disconnect()
  }
  try {
    for (const client of clients) await reach(client, new URL(url).host)
  } catch (error) {
    close()
    throw error
  }
  return {
    name,
    patient,
    redis,
    key: (...parts) => ['aec', name, ...parts].join(':'),
    bullKey: (part) => `bull:${name}:${part}`,
    async listen(channel, onMessage) {
      listener.on('message', (from, text) => from === channel && onMessage(text))
      await listener.subscribe(channel)
    },
    publish: (channel, text) => void redis.publish(channel, text).catch(() => {}),
    close,
  }
}

/** The promise's value, or undefined if it takes longer. */
export async function within<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), ms)
  })
  return Promise.race([promise, late]).finally(() => clearTimeout(timer))
}

/** Ends early, with no error, if the signal aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {})
}

function clientFor(url: string, options: Pick<RedisOptions, 'commandTimeout'> = {}): Redis {
  const patience = { maxRetriesPerRequest: null, retryStrategy: () => RECONNECT_MS, keepAlive: KEEP_ALIVE_MS }
  return new Redis(url.replace(/#.*/, ''), { lazyConnect: true, ...patience, ...options })
}

async function reach(client: Redis, host: string): Promise<void> {
  let cause = ''
  client.on('error', (error) => {
    cause ||= error.message
  })
  // The library's own time limit ends once the socket is open, and a frozen server still opens it.
  const connecting = client.connect().then(
    () => null,
    (error: Error) => cause || error.message,
  )
  const failure = await within(CONNECT_SECONDS * 1000, connecting)
  if (failure !== null)
    throw new ConfigError(`cannot reach the queue at ${host}: ${failure ?? `no answer in ${CONNECT_SECONDS} s`}`)
}
