import { hash } from 'node:crypto'
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Evidence } from '../contracts/context.ts'
import { ancestors } from '../files/paths.ts'
import { normaliseRefs } from './canonical-refs.ts'
import { undoUmask, usualMode } from './modes.ts'
import type { Package } from './package.ts'
import type { Snapshot } from './snapshot.ts'

const MAX_SETTLED_BYTES = 16 * 1024 * 1024

/** In the frozen copy: writes the final text where the agent wrote no answer, then mends the answer's references. */
export function settleOutput(
  pack: Package,
  copy: string,
  entries: Snapshot,
  finalText: string | null,
  evidence: Evidence,
): void {
  const file = join(copy, pack.output)
  const parents = ancestors(pack.output).slice(1, -1).reverse()
  if (parents.some((parent) => (entries.get(parent)?.kind ?? 'folder') !== 'folder')) return
  const stats = statSync(file, { throwIfNoEntry: false })
  if (stats && (!stats.isFile() || stats.size > MAX_SETTLED_BYTES)) return

  // One character to a byte, so that a file in any encoding survives.
  const written = stats ? readFileSync(file, 'latin1') : ''
  const answer =
    /^[ \t\r\n]*$/.test(written) && finalText?.trim() ? Buffer.from(finalText.trim()).toString('latin1') : written
  const { text, substitutions } =
    pack.canonicalRefs.length > 0 ? normaliseRefs(answer, pack.canonicalRefs) : { text: answer, substitutions: [] }
  if (substitutions.length > 0) evidence.log('normalisation.json').write(`${JSON.stringify({ substitutions })}\n`)
  if (text === written) return

  const bytes = Buffer.from(text, 'latin1')
  if (stats) rmSync(file)
  else mkdirSync(dirname(file), { recursive: true })
  const before = entries.get(pack.output)
  const executable = before?.kind === 'file' && before.executable
  writeFileSync(file, bytes, { mode: usualMode(executable) })
  undoUmask(file, usualMode(executable))
  for (const parent of parents) if (!entries.has(parent)) entries.set(parent, { kind: 'folder' })
  entries.set(pack.output, { kind: 'file', file, executable, mode: before?.mode, sha256: hash('sha256', bytes) })
}
