import { rm } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { offThread } from '../../files/off-thread.ts'
import { ConfigError, messageOf } from '../../input/errors.ts'
import { openBucket } from './bucket.ts'
import { pause } from './connection.ts'
import type { Contents, Sizes } from './parcel-file.ts'
import { folderStore, type Store, StoreFailure, temporaryFile } from './store.ts'

const RETRY_MS = 500

const files = offThread<typeof import('./parcel-file.ts')>('run/queue/parcel-file.ts')

/** A store as it was named, with a place for each run. */
export interface Stores {
  of(runId: string): Store
  /** Null for a bucket. */
  folder: string | null
}

/** Fails at once if the store cannot be read now. A folder's path is relative to `root`. */
export async function openStores(address: string, root: string): Promise<Stores> {
  const isUrl = address.includes('://')
  if (isUrl && !(/^https?:/.test(address) && URL.canParse(address)))
    throw new ConfigError('the store must be a folder, or a URL such as https://s3.eu-west-1.amazonaws.com/BUCKET')
  const folder = isUrl ? null : resolve(root, address)
  const of = folder ? (runId: string) => folderStore(join(folder, runId)) : openBucket(address)
  await of(folder ? '' : 'probe')
    .list()
    .catch((error: unknown) => {
      throw new ConfigError(messageOf(error))
    })
  return { of, folder }
}

/** Gives the sizes of what it has sent. */
export async function sendParcel(store: Store, name: string, head: unknown, contents?: Contents): Promise<Sizes> {
  const file = temporaryFile()
  try {
    const sizes = await files.pack(file, head, contents)
    await store.put(name, file)
    return sizes
  } finally {
    await rm(file, { force: true })
  }
}

/** Unpacks it into the folder, if one is given. Null if there is no such parcel. */
export function receiveParcel<Head>(
  store: Store,
  name: string,
  folder: string | null = null,
): Promise<{ head: Head; sizes: Sizes } | null> {
  return store.get(name, (file) => files.unpack(file, folder) as Promise<{ head: Head; sizes: Sizes }>)
}

/** Waits out a store that is down. Once the signal has aborted, a failure is thrown. */
export async function persist<Result>(
  work: () => Promise<Result>,
  signal: AbortSignal,
  onFailure: (failure: StoreFailure) => void,
): Promise<Result> {
  for (;;) {
    try {
      return await work()
    } catch (error) {
      if (!(error instanceof StoreFailure) || signal.aborted) throw error
      onFailure(error)
      await pause(RETRY_MS, signal)
    }
  }
}

/** Says at most once a minute that the store is being waited for. */
export function outageWarning(warn: (line: string) => void): (failure: StoreFailure) => void {
  let warnedAt = -Infinity
  return ({ message }) => {
    if (performance.now() - warnedAt < 60_000) return
    warnedAt = performance.now()
    warn(`${message}. Waiting for it.`)
  }
}
