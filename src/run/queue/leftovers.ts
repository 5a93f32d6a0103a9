import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import pLimit from 'p-limit'
import { isWithin } from '../../files/paths.ts'
import type { Ledger } from '../budget.ts'
import { receiveParcel } from './parcels.ts'
import { type Store, StoreFailure } from './store.ts'
import { NAMES, type News } from './ticket.ts'

const AT_ONCE = 16

/**
 * Empties a run's store, and charges what its parcels say was spent. Given the run's folder, it also keeps the calls and
 * the finished work of trials that have no record, as a kill on one machine would have.
 */
export async function takeLeftovers(store: Store, ledger: Ledger, run: string | null): Promise<void> {
  const limit = pLimit(AT_ONCE)
  const names = await store.list()
  const folders = new Map<string, string>()
  const readHead = async (name: string): Promise<void> => {
    const news = (await receiveParcel<News>(store, name).catch(skipDamaged))?.head
    if (!news) return
    ledger.chargeUpTo(news, news.total)
    // A later lease on the same trial has gone on from this one, and its name sorts later.
    if (news.lease > (folders.get(news.folder) ?? '')) folders.set(news.folder, news.lease)
  }
  await Promise.all(names.filter((name) => /\.(\d+|result|bill)$/.test(name)).map((name) => limit(readHead, name)))
  const keep = async (folder: string, lease: string): Promise<void> => {
    if (!run || !isWithin(folder, resolve(run)) || existsSync(join(folder, 'record.json'))) return
    if (await receiveParcel(store, NAMES.result(lease), folder)) return
    for (let number = 1; await receiveParcel(store, NAMES.news(lease, number), folder); ) number++
  }
  await Promise.all([...folders].map(([folder, lease]) => limit(keep, resolve(run ?? '', folder), lease)))
  await Promise.all(names.map((name) => limit(() => store.remove(name))))
}

/** One parcel that cannot be read must not keep a run from being resumed. */
function skipDamaged(error: unknown): null {
  if (error instanceof StoreFailure) throw error
  return null
}
