// What the host and an image share in making a workspace ready.
import { createWriteStream } from 'node:fs'
import { join } from 'node:path'
import { finished } from 'node:stream/promises'
import pLimit from 'p-limit'
import type { Log } from '../../contracts/context.ts'
import type { Source } from '../../contracts/environment.ts'
import type { Repository, WorkspacePlan } from '../../contracts/workspace.ts'
import { offThread } from '../../files/off-thread.ts'
import type { Shared } from '../../files/shared.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { endOf } from '../health.ts'
import type { ProgramEnd } from '../run-program.ts'
import { scratchRoot } from '../scratch.ts'
import type { HiddenInRepository } from './find-hidden.ts'

export const SETUP_SECONDS = 3600

const finder = offThread<typeof import('./find-hidden.ts')>('environments/workspace/find-hidden.ts')
const checkouts = offThread<typeof import('./checkout.ts')>('environments/workspace/checkout.ts')
export const trees = offThread<typeof import('./trees.ts')>('environments/workspace/trees.ts')

/** Git holds a thread for as long as it runs, and trials need the others. */
const gitInTurn = pLimit(1)
/** A set-up takes cores from trials whose clocks are running. */
const setupInTurn = pLimit(2)
const searches = new WeakMap<Repository, Promise<Shared<HiddenInRepository> | null>>()

/** What a workspace holds before its set-up. */
export interface Contents {
  /** Covers it exactly. */
  key: unknown[]
  files: Source | null
  /** Makes `root/workspace`. `draft` is for temporary files, on the same disk. */
  write(root: string, draft: string): Promise<void>
}

/** A suite's hidden paths are complete only once the plan is, so this waits for the first trial. */
export async function contentsOf(
  { checkout, files, withheld }: WorkspacePlan,
  suites: readonly string[],
): Promise<Contents> {
  const hidden = [...suites, ...withheld]
  const merged = files.length > 0 ? await trees.mergeFiles(files, hidden) : null
  const order = checkout && { ...checkout, hidden: await search(checkout.repository, hidden), scratch: scratchRoot() }
  return {
    key: [order && (await gitInTurn(() => checkouts.digestCheckout(order))), merged?.digest],
    files: merged?.source ?? null,
    async write(root, draft) {
      const folder = join(draft, 'checkout')
      if (order) await gitInTurn(() => checkouts.checkOut(order, folder))
      await trees.fillWorkspace(root, order && folder, merged?.source ?? null)
    },
  }
}

/** Runs a set-up with its log in `draft`, and throws unless it succeeds. */
export async function runSetup(
  draft: string,
  run: (log: Log) => Promise<ProgramEnd & { refused?: string[] }>,
): Promise<void> {
  const file = join(draft, 'setup.log')
  const log = createWriteStream(file).on('error', () => {})
  const end = await setupInTurn(() => run(log)).finally(() => finished(log.end()))
  if (end.code === 0) return
  const refused = end.refused?.length
    ? `\nIt asked for ${end.refused.join(', ')}, which "workspace.network" does not list.`
    : ''
  throw new InvalidTrial('setup_failed', `"workspace.setup" ${endOf(end)}${refused}\nIts log is ${file}`)
}

/** A repository belongs to one suite's plan, and so to one list of hidden paths. */
function search(repository: Repository, hidden: readonly string[]): Promise<Shared<HiddenInRepository> | null> {
  const found = searches.get(repository) ?? gitInTurn(() => finder.findHidden(repository, hidden))
  searches.set(repository, found)
  return found
}
