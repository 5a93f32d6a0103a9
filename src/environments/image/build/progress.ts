import { EventEmitter } from 'node:events'
import type { Recipe } from '../../../contracts/image.ts'

/** Where the making of one image stands. */
export interface BuildProgress {
  key: string
  label: string
  phase: 'waiting' | 'pulling' | 'building' | 'exporting' | 'ready' | 'failed' | 'stopped'
  /** The share of this phase that is done, if that is known. */
  share: number | null
  detail: string
}

/** Tells of each new phase of an image that this process makes. One that is in the cache makes no event. */
export const builds: EventEmitter<{ phase: [BuildProgress] }> = new EventEmitter()

/** The images that are being made now, by key. */
export const underWay: Map<string, BuildProgress> = new Map()

export function tell(
  { key, label }: Recipe,
  phase: BuildProgress['phase'],
  share: number | null = null,
  detail = '',
): void {
  const progress = { key, label, phase, share, detail }
  const isNewPhase = underWay.get(key)?.phase !== phase
  if (['ready', 'failed', 'stopped'].includes(phase)) underWay.delete(key)
  else underWay.set(key, progress)
  if (isNewPhase) builds.emit('phase', progress)
}
