import { existsSync } from 'node:fs'
import { copyFile, readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { scratchRoot } from '../../environments/scratch.ts'
import { messageOf } from '../../input/errors.ts'

const PARTIAL = '.partial'

/** Where one run's parcels wait between a scheduler and its workers. Each appears whole or not at all. */
export interface Store {
  put(name: string, file: string): Promise<void>
  /** Lends the parcel as a file. Null if there is none. */
  get<Result>(name: string, use: (file: string) => Promise<Result>): Promise<Result | null>
  remove(name: string): Promise<void>
  list(): Promise<string[]>
}

/** The store did not answer, or not well. It may later. */
export class StoreFailure extends Error {}

let serial = 0

export function temporaryFile(): string {
  return join(scratchRoot(), `parcel${serial++}`)
}

/** Only the scheduler makes the folder, so nobody can write to a run that is over. */
export function folderStore(folder: string): Store {
  const fail = (error: unknown): never => {
    throw new StoreFailure(`the store in ${folder} failed: ${messageOf(error)}`)
  }
  return {
    async put(name, file) {
      await copyFile(file, join(folder, name + PARTIAL)).catch(fail)
      await rename(join(folder, name + PARTIAL), join(folder, name)).catch(fail)
    },
    async get(name, use) {
      try {
        return await use(join(folder, name))
      } catch (error) {
        if (existsSync(join(folder, name))) throw error
        return null
      }
    },
    remove: (name) => rm(join(folder, name), { force: true, recursive: true }).catch(fail),
    list: async () => (await readdir(folder).catch(fail)).filter((name) => !name.endsWith(PARTIAL)),
  }
}
