import { hash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Environment, EnvironmentPlan } from '../contracts/environment.ts'
import type { Box, Isolation } from '../contracts/isolation.ts'
import { type StoredWork, WORK_FILE, WORK_SCHEMA } from './host/frozen-work.ts'

function refuse(): never {
  throw new Error('this trial has no files, and starts no program')
}

export const NO_PROCESS: Isolation = { mode: 'no_process', sealed: true, mapsPaths: true, open: refuse }

/** What a harness that starts no program gets for a box. */
export const NO_BOX: Box = {
  home: '',
  refused: [],
  reached: [],
  processes: refuse,
  path: refuse,
  canRead: refuse,
  spawn: refuse,
  close: async () => {},
}

/** For a question that gets an answer and no more. Its work is stored as an untouched workspace's is. */
const environment: Omit<Environment, 'reached'> = {
  workspace: { host: '', at: '/workspace' },
  folders: [],
  sources: [],
  scriptCommand: refuse,
  variablesOfScorers: refuse,
  place: refuse,
  openBox: refuse,
  clearWorkspace: refuse,
  pathOf: ({ at = '' }) => at,
  relocate: (text) => text,
  async freeze(finalText, evidence) {
    const frozen = { digest: hash('sha256', finalText ?? ''), deleted: [], rebuildable: false, answer_file: null }
    if (!evidence) return frozen
    const untouched = { root: null, entries: [], removed: [], adopted: [], contents: {} }
    const stored: StoredWork = { schema: WORK_SCHEMA, final_text: finalText, ...untouched }
    frozen.rebuildable = evidence.redact(finalText) === finalText
    if (frozen.rebuildable) evidence.keepWork(WORK_FILE, `${JSON.stringify(stored)}\n`)
    else evidence.cut(WORK_FILE, 'the work cannot be rebuilt, since its final text holds a secret')
    return frozen
  },
  restore: async () => {},
  async thaw({ artefacts }, folder) {
    const listed = artefacts.find(({ path }) => path === WORK_FILE)
    const bytes = await readFile(join(folder, WORK_FILE)).catch(() => null)
    if (!bytes || hash('sha256', bytes) !== listed?.sha256) return null
    const { entries, final_text }: StoredWork = JSON.parse(bytes.toString())
    return entries.length === 0 ? { finalText: final_text } : null
  },
  close() {},
}

export const TEXT_ONLY: EnvironmentPlan = {
  kind: 'host',
  isTextOnly: true,
  open: async ({ reached }) => ({ ...environment, reached }),
}
