import { accessSync, constants, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { AnswerFile } from '../../contracts/environment.ts'
import type { Frozen } from '../../contracts/record.ts'
import { ancestors } from '../../files/paths.ts'
import { normaliseRefs, type Substitution } from './canonical-refs.ts'

const MAX_MENDED_BYTES = 16 * 1024 * 1024

export interface Settled {
  record: NonNullable<Frozen['answer_file']>
  substitutions: Substitution[]
}

/** Writes the final text where the agent left no answer file, and mends that file's references. Null if it did neither. */
export function settleAnswer(workspace: string, answer: AnswerFile, finalText: string | null): Settled | null {
  const { path, canonicalRefs } = answer
  const file = join(workspace, path)
  const written = readAnswer(workspace, path)
  if (written === null) return null
  const isOurs = written === undefined
  // One character to a byte, so that a file in any encoding survives.
  const given = written ?? Buffer.from(finalText?.trim() ?? '').toString('latin1')
  const { text, substitutions } =
    canonicalRefs.length > 0 ? normaliseRefs(given, canonicalRefs) : { text: given, substitutions: [] }
  if (isOurs ? text === '' : text === given) return null
  if (isOurs) mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text, 'latin1')
  const mended = substitutions.reduce((sum, { count }) => sum + count, 0)
  return { record: { path, written_by: isOurs ? 'runner' : 'agent', mended }, substitutions }
}

/** Undefined if there is no such file and we can make one. Null for all that we must leave alone, such as a link. */
function readAnswer(workspace: string, path: string): string | undefined | null {
  let folder = workspace
  try {
    for (const part of ancestors(path).slice(0, -1).reverse()) {
      const file = join(workspace, part)
      const stats = lstatSync(file, { throwIfNoEntry: false })
      if (!stats) break
      if (part === path) {
        if (!stats.isFile() || stats.size > MAX_MENDED_BYTES) return null
        accessSync(file, constants.R_OK | constants.W_OK)
        return readFileSync(file, 'latin1')
      }
      if (!stats.isDirectory()) return null
      folder = file
    }
    accessSync(folder, constants.W_OK)
    return undefined
  } catch {
    // The agent has closed it.
    return null
  }
}
