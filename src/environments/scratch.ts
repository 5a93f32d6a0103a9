import { constants, mkdtempSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { unmountOverlays } from '../files/overlay.ts'
import { allows } from '../files/paths.ts'
import { removeTree } from '../files/remove-tree.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { removeAtEnd } from './launcher/client.ts'
import { SHARED_MEMORY } from './places.ts'

const roots = new Map<string, string>()

/** This process's private folder for trials. It is removed however the process ends. */
export function scratchRoot(): string {
  // Its path is written into task scripts, unquoted, where a mode cannot mount /workspace.
  return /^[\w./+@-]+$/.test(tmpdir()) ? rootIn('') : shortRoot()
}

/** As `scratchRoot`, but with a short path wherever TMPDIR points. */
export function shortRoot(): string {
  return rootIn('/tmp')
}

/** For the launchers' pipes and inputs, which last a moment and are many. In memory, they cost no work on a disk. */
export function spoolRoot(): string {
  return roots.get(SHARED_MEMORY) ?? (allows(SHARED_MEMORY, constants.W_OK) ? rootIn(SHARED_MEMORY) : scratchRoot())
}

function rootIn(parent: string): string {
  const root = roots.get(parent) ?? makeRoot(parent || tmpdir())
  roots.set(parent, root)
  return root
}

function makeRoot(parent: string): string {
  let root: string
  try {
    root = mkdtempSync(join(realpathSync(parent), 'aec-'))
  } catch (error) {
    throw new ConfigError(`cannot make a folder in ${parent}: ${messageOf(error)}. Set TMPDIR to a writable folder.`)
  }
  removeAtEnd(root)
  if (roots.size === 0) process.on('exit', removeRoots)
  return root
}

function removeRoots(): void {
  try {
    unmountOverlays([...roots.values()])
    removeTree(...roots.values())
  } catch {
    // Agents are still writing. The launcher ends them, and then removes the rest.
  }
}
