import { spawn } from 'node:child_process'
import { isIPv4, Server } from 'node:net'
import { ownPath } from '../../input/own-package.ts'
import type { Address } from '../network/hosts.ts'

/** Where a sandbox with a network sees `assets/sandbox`. */
export const HELPERS = '/aec/lib'

const PERL = '/usr/bin/perl'
const SENDMSG: Partial<Record<NodeJS.Architecture, number>> = { x64: 46, arm64: 211, riscv64: 211, loong64: 211 }

let perlWorks: Promise<boolean> | undefined

/** The command that listens on these addresses in a sandbox, and hands the sockets to the launcher. It finds its script in `folder`. */
export async function listenerCommand(addresses: Address[], folder = HELPERS): Promise<string[]> {
  if (addresses.length === 0) return []
  perlWorks ??= tryPerl()
  if (await perlWorks) return [PERL, ...perlArguments(folder, addresses)]
  return [process.execPath, '--no-warnings', '--v8-pool-size=1', `${folder}/listen.cjs`, JSON.stringify(addresses)]
}

/** Perl starts much sooner than Node. But it may be missing, and its script relies on a format that is Node's own affair. */
async function tryPerl(): Promise<boolean> {
  if (!SENDMSG[process.arch]) return false
  const args = perlArguments(ownPath('assets/sandbox'), [{ host: '127.0.0.1', port: 0 }])
  return new Promise((resolve) => {
    spawn(PERL, args, { env: {}, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] })
      .on('message', (index, server) => {
        if (server instanceof Server) server.close()
        resolve(index === 0 && server instanceof Server)
      })
      .on('error', () => resolve(false))
      .on('close', () => resolve(false))
  })
}

function perlArguments(folder: string, addresses: Address[]): string[] {
  const listed = addresses.map(({ host, port }) => `${hexOf(host)}:${port}`)
  return [`${folder}/listen.pl`, String(SENDMSG[process.arch]), ...listed]
}

/** IPv6 has one loopback address. */
function hexOf(loopback: string): string {
  return isIPv4(loopback) ? Buffer.from(loopback.split('.').map(Number)).toString('hex') : '1'.padStart(32, '0')
}
