import type { Project } from '../config/project.ts'
import { ConfigError } from '../input/errors.ts'
import type { RunOptions } from './run.ts'

export const DEFAULT_CONCURRENCY = 4

/** A run's options: those given, over the `AEC_*` variables, over the project's config. */
export function runSettings(project: Project, given: Partial<RunOptions>): RunOptions {
  const { AEC_OUT, AEC_RESUME, AEC_CONCURRENCY, AEC_QUEUE, AEC_STORE, AEC_LIVE = '' } = process.env
  if (AEC_CONCURRENCY && !/^[1-9]\d*$/.test(AEC_CONCURRENCY)) {
    throw new ConfigError(`AEC_CONCURRENCY must be a whole number, 1 or more; found "${AEC_CONCURRENCY}"`)
  }
  if (typeof parseResume(AEC_LIVE) === 'string') throw new ConfigError(`AEC_LIVE must be 1 or 0; found "${AEC_LIVE}"`)
  return {
    ...given,
    live: given.live ?? parseResume(AEC_LIVE) === true,
    root: project.root,
    out: given.out ?? (AEC_OUT || undefined),
    resume: given.resume ?? parseResume(AEC_RESUME ?? ''),
    providers: project.config.providers,
    queue: given.queue ?? (AEC_QUEUE || project.config.queue),
    store: given.store ?? (AEC_STORE || project.config.store),
    concurrency: given.concurrency ?? (Number(AEC_CONCURRENCY) || project.config.concurrency),
  }
}

/** A switch, or a run's folder or id. */
function parseResume(text: string): boolean | string {
  if (/^(|0|false|no|off)$/i.test(text)) return false
  return /^(1|true|yes|on)$/i.test(text) || text
}
