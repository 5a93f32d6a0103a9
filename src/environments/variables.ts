import { dirname, isAbsolute } from 'node:path'
import which from 'which'
import type { Policy } from '../contracts/isolation.ts'
import { SYSTEM_PATH } from '../files/system-path.ts'
import { behindShim } from './installation/shim.ts'

let cached: { from: string | undefined; path: string } | undefined

/** A box's whole environment. Of the host's, only the order of PATH shows in it. */
export function environmentOf(policy: Policy, home: string, temporary: string): Record<string, string> {
  return {
    HOME: home,
    TMPDIR: temporary,
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    ...policy.env,
    PATH: [...policy.path, policy.env.PATH ?? searchPath()].join(':'),
  }
}

/** The host's PATH, led by the Node that runs us, and with the real Python ahead of a shim, which needs the user's HOME. */
export function searchPath(): string {
  const from = process.env.PATH
  if (cached && cached.from === from) return cached.path
  const python = which.sync('python3', { nothrow: true })
  const folders = (from ?? '')
    .split(':')
    .filter(isAbsolute)
    .flatMap((folder) => (python && folder === dirname(python) ? [dirname(behindShim(python)), folder] : folder))
  const node = dirname(process.execPath)
  const path = [...new Set([...(SYSTEM_PATH.includes(node) ? [] : [node]), ...folders, ...SYSTEM_PATH])].join(':')
  cached = { from, path }
  return path
}
