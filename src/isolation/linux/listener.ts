import { existsSync } from 'node:fs'
import type { Address } from '../network/hosts.ts'

const PERL = '/usr/bin/perl'
const SENDMSG: Partial<Record<NodeJS.Architecture, number>> = { x64: 46, arm64: 211 }

/** The command that, run in a sandbox, listens on these addresses and hands the sockets to the launcher. */
export function listenerCommand(addresses: Address[]): [string, string, string, string] {
  const json = JSON.stringify(addresses, ['host', 'port'])
  const sendmsg = SENDMSG[process.arch]
  const isPlain = addresses.every(({ host }) => !host.includes(':'))
  return sendmsg && isPlain && existsSync(PERL)
    ? [PERL, '/aec/lib/listen.pl', String(sendmsg), json]
    : [process.execPath, '--no-warnings', '/aec/lib/listen.cjs', json]
}
