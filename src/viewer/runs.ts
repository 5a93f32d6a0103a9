import { basename, dirname } from 'node:path'
import { projectRoot } from '../config/root.ts'
import type { History } from '../contracts/history.ts'
import { runsFolder } from '../evidence/run-folder.ts'
import { readHistory, runsIn } from '../results/run-history.ts'
import { Refusal, RunApi } from './api.ts'

const MAX_OPEN_RUNS = 4

/** The run that `aec view` was given, and the others of its project. */
export class ViewedRuns {
  readonly first: RunApi
  readonly #parent: string
  readonly #others = new Map<string, RunApi>()

  constructor(folder: string) {
    this.first = new RunApi(folder)
    const isStored = basename(dirname(dirname(folder))) === '.aec'
    this.#parent = isStored ? dirname(folder) : runsFolder(projectRoot(process.cwd()))
  }

  history(): History {
    return readHistory(runsIn(this.#parent))
  }

  /** Only a folder that the history lists can be asked for. */
  find(folder: string | null): RunApi {
    if (!folder) return this.first
    let api = this.#others.get(folder)
    if (!api && !runsIn(this.#parent).includes(folder)) throw new Refusal(404, 'The project has no such run.')
    api ??= new RunApi(folder)
    this.#others.set(folder, api)
    for (const old of [...this.#others.keys()].slice(0, -MAX_OPEN_RUNS)) this.#others.delete(old)
    return api
  }
}
