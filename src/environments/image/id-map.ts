import { existsSync, readFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import which from 'which'
import { SYSTEM_PATH } from '../../files/system-path.ts'

/** The users and groups of an image, beside root. */
const OTHER_IDS = 65_535

/**
 * Only a process outside a user namespace can write its maps. So this leaves a helper outside, enters the namespace,
 * and waits for the helper. It then becomes the command, which keeps the process id.
 */
const ENTER = `
coproc { read -r && eval "$1" && echo; }
exec 8<"/dev/fd/\${COPROC[0]}" 9>"/dev/fd/\${COPROC[1]}"
others=$2
shift 2
exec unshare --user $others /bin/sh -c 'echo >&9 && read -r _ <&8 && exec "$@" 8<&- 9>&-' sh "$@"`

let writeMaps: string | undefined

/**
 * Turns a host command into one that runs as the root of images, in a new user namespace. That root is our own user,
 * and an image's other ids are our subordinate ones. Throws, with the fix, where this user has none.
 * `namespaces` are more options for `unshare`.
 */
export function asImageRoot(command: string[], namespaces: string[] = []): string[] {
  writeMaps ??= mapsCommand()
  return ['bash', '--norc', '-c', ENTER, 'aec-image', writeMaps, namespaces.join(' '), ...command]
}

function mapsCommand(): string {
  const { uid, gid, username } = userInfo()
  if (uid === 0) return ['uid', 'gid'].map((kind) => `echo 0 0 ${OTHER_IDS + 1} >/proc/$$/${kind}_map`).join(' && ')
  const map = (kind: 'uid' | 'gid', own: number): string => {
    if (!which.sync(`new${kind}map`, { path: SYSTEM_PATH.join(':'), nothrow: true }))
      throw new Error(`new${kind}map is not installed. Install it: sudo apt-get install uidmap`)
    const first = firstSubordinateId(`/etc/sub${kind}`, [username, String(uid)])
    if (first !== undefined) return `new${kind}map $$ 0 ${own} 1 1 ${first} ${OTHER_IDS}`
    const fix = `sudo usermod --add-sub${kind}s 1000000-1065535 ${username}`
    throw new Error(`/etc/sub${kind} gives ${username} no range of ${OTHER_IDS} ids. Add one that is free: ${fix}`)
  }
  return `${map('uid', uid)} && ${map('gid', gid)}`
}

function firstSubordinateId(file: string, names: string[]): number | undefined {
  const ranges = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []
  const range = ranges
    .map((line) => line.split(':'))
    .find(([name = '', , count]) => names.includes(name) && Number(count) >= OTHER_IDS)
  return range && Number(range[1])
}
