import { statfsSync } from 'node:fs'
import type { Source } from '../../contracts/environment.ts'
import { scratchRoot } from '../scratch.ts'

const BLOCK_BYTES = 4096
/** Copies that wait for a trial may take this share of the free disk. */
const IDLE_SHARE = 1 / 4

/** Whether one more copy may wait for its next trial. Tasks come round in turn, so those that wait already are needed sooner. */
export function isWorthKeeping(source: Source, waiting: Source[]): boolean {
  const { bavail, bsize } = statfsSync(scratchRoot())
  const size = [source, ...waiting].reduce((sum, { bytes, entries }) => sum + bytes + entries * BLOCK_BYTES, 0)
  return waiting.length === 0 || size <= bavail * bsize * IDLE_SHARE
}
