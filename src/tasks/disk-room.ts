import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { rmSync, statfsSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { InvalidTrial, messageOf } from '../contracts/errors.ts'
import { removalArguments } from '../isolation/remove-tree.ts'
import { MAX_BYTES } from './snapshot.ts'

const PROBE_BYTES = 64 * 1024

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT'].includes((error as NodeJS.ErrnoException).code ?? '')
}

/** Removes a folder now, without holding up other trials. */
export async function release(folder: string): Promise<void> {
  await promisify(execFile)('/bin/sh', removalArguments([folder]), { env: {} })
}

/** Removes a folder from a full disk. True if it was the cause: it held over half of the disk, or over the limit. */
export async function releaseAndBlame(folder: string): Promise<boolean> {
  const before = statfsSync(dirname(folder))
  await release(folder)
  const { bfree, blocks, bsize } = statfsSync(dirname(folder))
  return bfree - before.bfree > Math.min(blocks / 2, MAX_BYTES / bsize)
}

/**
 * After a verifier has failed, voids the trial if others have filled the disk. What the verifier said is no guide, since
 * an agent can word that. The scratch folder may be gone afterwards.
 */
export async function requireRoom(scratch: string): Promise<void> {
  const probe = join(scratch, 'room')
  try {
    // Random, since some file systems compress.
    writeFileSync(probe, randomBytes(PROBE_BYTES), { flag: 'wx' })
    rmSync(probe)
  } catch (error) {
    if (isDiskFull(error) && !(await releaseAndBlame(scratch)))
      throw new InvalidTrial('host_error', `the disk was full during verification: ${messageOf(error)}`)
  }
}
