import { EventEmitter } from 'node:events'

/** Where the making of one image stands. */
export interface BuildProgress {
  key: string
  label: string
  phase: 'waiting' | 'pulling' | 'building' | 'exporting' | 'ready' | 'failed' | 'stopped'
  /** The share of this phase that is done, if that is known. */
  share: number | null
  detail: string
}

/** Tells of each image that this process makes. One that is in the cache makes no event. */
export const builds: EventEmitter<{ progress: [BuildProgress] }> = new EventEmitter()
