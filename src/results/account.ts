import type { RunManifest } from '../contracts/manifest.ts'
import { readLedger } from '../evidence/ledger.ts'
import type { Account } from './spent.ts'

export function readAccount(folder: string, { status, was_killed }: RunManifest): Account {
  return { charges: readLedger(folder), isOpen: status === 'running', wasKilled: was_killed === true }
}
