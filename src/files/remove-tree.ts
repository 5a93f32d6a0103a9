import { execFile, execFileSync } from 'node:child_process'
import { promisify } from 'node:util'
import { SYSTEM_PATH } from './system-path.ts'

/** Node's own `rm` fails on what an agent may leave: closed folders, and paths past PATH_MAX. Neither tool follows a link. */
const REMOVE = `PATH=${SYSTEM_PATH.join(':')}; rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }`

/** Removes files or folders that an agent has had: any modes, any names, any depth. */
export function removeTree(...paths: string[]): void {
  execFileSync('/bin/sh', removalArguments(paths), { env: {}, stdio: 'pipe' })
}

/** The same, without holding up other trials. */
export async function removeTreeAsync(path: string): Promise<void> {
  await promisify(execFile)('/bin/sh', removalArguments([path]), { env: {} })
}

/** What makes `/bin/sh` remove these. */
export function removalArguments(paths: string[]): string[] {
  return ['-c', REMOVE, 'remove', ...paths]
}
