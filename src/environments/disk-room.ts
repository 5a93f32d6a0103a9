import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { rmSync, statfsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { SYSTEM_PATH } from '../files/system-path.ts'

const MAX_BYTES = 4 * 1024 ** 3
const PROBE_BYTES = 64 * 1024
/** An agent may have closed its folders. */
const MEASURE = 'exec 2>/dev/null; chmod -R u+rwX -- "$@"; du -skc -- "$@" | tail -n 1'

/** True if folders hold over half of their disk, or more than a workspace may. Below that, the host was short of room. */
export async function crowdsDisk(folders: [string, ...string[]]): Promise<boolean> {
  const { blocks, bsize } = statfsSync(folders[0])
  const env = { PATH: SYSTEM_PATH.join(':') }
  const { stdout } = await promisify(execFile)('/bin/sh', ['-c', MEASURE, 'measure', ...folders], { env })
  return Number.parseInt(stdout, 10) * 1024 > Math.min((blocks * bsize) / 2, MAX_BYTES)
}

/** After a verifier has failed, throws if the disk is full. What the verifier said is no guide, since an agent can word that. */
export function requireRoom(scratch: string): void {
  const probe = join(scratch, 'room')
  // Random, since some file systems compress.
  writeFileSync(probe, randomBytes(PROBE_BYTES), { flag: 'wx' })
  rmSync(probe)
}
