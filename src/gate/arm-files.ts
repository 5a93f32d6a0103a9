import { basename, dirname, relative } from 'node:path'
import type { Cell, DigestedFile } from '../contracts/plan.ts'
import { digestOf } from '../files/digest.ts'
import { isWithin } from '../files/paths.ts'

/** Past this, files are named by their folders, so that a baseline stays readable. */
const MAX_NAMES = 300
const DIGEST_LENGTH = 8

/** The files of one arm's agent and skills, each with the start of its digest. One outside the project goes by its own name. */
export function filesOfArm(cells: Cell[], root: string): Record<string, string> | undefined {
  const skills = new Set(cells.flatMap(({ treatment }) => treatment.skills))
  const pins: DigestedFile[] = [...(cells[0]?.agent.ownFiles ?? []), ...[...skills].flatMap(({ files }) => files)]
  if (pins.length === 0) return undefined
  let named = pins.map(({ file, digest }) => ({
    name: isWithin(file, root) ? relative(root, file) : basename(file),
    digest,
  }))
  const depthOf = (name: string): number => name.replace(/\/$/, '').split('/').length
  for (let depth = named.reduce((most, { name }) => Math.max(most, depthOf(name)), 0); depth > 1; depth--) {
    if (new Set(named.map(({ name }) => name)).size <= MAX_NAMES) break
    named = named.map(({ name, digest }) => ({ name: depthOf(name) === depth ? `${dirname(name)}/` : name, digest }))
  }
  const digests = new Map<string, Set<string>>()
  for (const { name, digest } of named) digests.set(name, (digests.get(name) ?? new Set<string>()).add(digest))
  const names = [...digests.keys()].sort()
  return Object.fromEntries(
    names.map((name) => [name, digestOf([...(digests.get(name) ?? [])].sort()).slice(0, DIGEST_LENGTH)]),
  )
}
