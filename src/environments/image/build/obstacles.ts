import { execFile } from 'node:child_process'
import { mkdtemp } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import which from 'which'
import { removeTreeAsync } from '../../../files/remove-tree.ts'
import { SYSTEM_PATH } from '../../../files/system-path.ts'
import { messageOf } from '../../../input/errors.ts'
import { asImageRoot } from '../id-map.ts'
import { installedEngines } from './engines.ts'

const PACKAGES = {
  bash: 'bash',
  bwrap: 'bubblewrap',
  flock: 'util-linux',
  mount: 'mount',
  nsenter: 'util-linux',
  tar: 'tar',
  unshare: 'util-linux',
}
/** Removing a folder of the lower layer needs extended attributes in the upper one. */
const TRY_OVERLAY = `cd "$1" && mkdir -p low/folder up work root &&
mount -t overlay -o lowerdir=low,upperdir=up,workdir=work,userxattr overlay root && rmdir root/folder && mkdir root/folder`

let known: Promise<string[]> | undefined

/** Why no image can run on this machine, with the fix, or null. It starts no engine, and looks once. */
export async function imageObstacle(): Promise<string | null> {
  known ??= imageObstacles()
  return (await known).join('. Also, ') || null
}

/** Each thing that images lack here, with its fix. */
export async function imageObstacles(): Promise<string[]> {
  if (process.platform !== 'linux') return ['images need Linux. Run this in a Linux virtual machine']
  const programs = Object.entries(PACKAGES).flatMap(([program, name]) => lacks(program, name) ?? [])
  const basics = [...programs, ...faultOf(() => asImageRoot([]))]
  return [...faultOf(installedEngines), ...(basics.length > 0 ? basics : await kernelObstacles())]
}

/** Says how to install a program, if it is missing. */
export function lacks(program: string, debianPackage: string): string | null {
  if (which.sync(program, { nothrow: true, path: searchPath() })) return null
  return `${program} is not installed. Install it: sudo apt-get install ${debianPackage}`
}

function searchPath(): string {
  return [process.env.PATH, ...SYSTEM_PATH].join(':')
}

function faultOf(check: () => unknown): string[] {
  try {
    check()
    return []
  } catch (error) {
    return [messageOf(error)]
  }
}

async function kernelObstacles(): Promise<string[]> {
  const folder = await mkdtemp(join(tmpdir(), 'aec-overlay-'))
  try {
    const overlay = await complaintOf(['unshare', '--mount', 'sh', '-c', TRY_OVERLAY, 'sh', folder])
    if (overlay === null) return []
    const namespace = await complaintOf(['unshare', '--mount', 'true'])
    if (namespace === null)
      return [
        `a user namespace cannot mount an overlay in ${tmpdir()} (${overlay}). That needs Linux 5.11, and TMPDIR on ext4, XFS or Btrfs`,
      ]
    return [
      `this user cannot make a user namespace with mounts of its own (${namespace}). On Ubuntu, allow it: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0. In a container, start it with --privileged`,
    ]
  } finally {
    await removeTreeAsync(folder)
  }
}

function complaintOf(command: string[]): Promise<string | null> {
  const [program = '', ...args] = asImageRoot(command)
  return promisify(execFile)(program, args, { env: { PATH: searchPath() } }).then(
    () => null,
    (error: Error & { stderr?: string }) => error.stderr?.trim().split('\n')[0] || 'it failed',
  )
}
