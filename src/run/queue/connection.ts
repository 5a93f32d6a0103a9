import { setTimeout as sleep } from 'node:timers/promises'
import { Redis } from 'ioredis'
import type { Suite } from '../../contracts/plan.ts'
import type { ReplayOrder } from '../../contracts/replay.ts'
import { digestOf } from '../../files/digest.ts'
import { ConfigError } from '../../input/errors.ts'

const RECONNECT_MS = 250
const CONNECT_SECONDS = 5

/** A job carries only names, digests and paths. Records and evidence travel through the shared folder. */
export interface Ticket {
  /** The job's mailbox. */
  mailbox: string
  runId: string
  /** The suite's file, relative to the project's root. */
  file: string
  suite: string
  trialId: string
  digest: string
  verifierDigest: string
  pricingDigest: string
  attempt: number
  /** The trial's folder. */
  folder: string
  replay?: ReplayOrder
}

/** A job's answer if its worker will not run it. It goes through Redis, since that worker may not see the mailbox. */
export interface Refusal {
  worker: string
  reason: string
}

/** A worker that priced calls differently, or did not know of the budget, would charge it too little. */
export function pricingDigestOf({ config }: Suite): string {
  return digestOf([config.prices ?? {}, Boolean(config.budget)])
}

/** The queue's name is the URL's fragment, so that projects can share a server. */
export function queueName(url: string): string {
  return new URL(url).hash.slice(1) || 'aec'
}

/** Fails at once if the server does not answer now. Later outages are waited out. */
export async function connectRedis(url: string): Promise<Redis> {
  if (!/^rediss?:\/\//.test(url) || !URL.canParse(url))
    throw new ConfigError('the queue must be a URL such as redis://127.0.0.1:6379')
  if (queueName(url).includes(':')) throw new ConfigError(`the queue's name "${queueName(url)}" cannot hold a colon`)
  const redis = new Redis(url.replace(/#.*/, ''), {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: () => RECONNECT_MS,
  })
  let cause = ''
  redis.on('error', (error) => {
    cause ||= error.message
  })
  // The library's own time limit ends once the socket is open, and a frozen server still opens it.
  const silence = sleep(CONNECT_SECONDS * 1000, null, { ref: false }).then(() => {
    throw new Error(`no answer in ${CONNECT_SECONDS} s`)
  })
  await Promise.race([redis.connect(), silence]).catch((error: Error) => {
    redis.disconnect()
    throw new ConfigError(`cannot reach the queue at ${new URL(url).host}: ${cause || error.message}`)
  })
  return redis
}
