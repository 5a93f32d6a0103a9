// Each Vitest command loads this file, so it does without the code that reads runs.
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { readPart } from '../files/chunks.ts'

/** A stored file names its format within this many bytes, also after a tool has sorted a manifest's keys. */
const HEAD_BYTES = 4096
/** `trials/SUITE/TASK/AGENT/TREATMENT/REPETITION`, in a path that goes on below it. */
const TRIAL_FOLDER = /(?=(\/trials(?:\/[^/]+){4}\/\d+)\/)/g

/** True if the folder has `trials/` and a manifest of ours, in any version. A run writes both before its first trial. */
export function holdsRun(folder: string): boolean {
  return existsSync(join(folder, 'trials')) && hasFormat(join(folder, 'manifest.json'), 'aec.run-manifest/')
}

/**
 * True for a file in the folder of a trial: one in a run, or one that has its record. A manifest alone does not make
 * all of the `trials/` beside it ours, because a reporter may copy one into a project.
 */
export function isTrialEvidence(file: string): boolean {
  return [...file.matchAll(TRIAL_FOLDER)].some(({ index, 1: trial = '' }) => {
    const run = file.slice(0, index) || '/'
    return holdsRun(run) || hasFormat(join(run, trial, 'record.json'), 'aec.trial-record/')
  })
}

/** True for JSON whose `schema` starts with the prefix. We write that key first, so a file that was cut short counts. */
function hasFormat(file: string, prefix: string): boolean {
  try {
    const head = readPart(realpathSync(file), 0, HEAD_BYTES).toString()
    if (!head.includes(prefix)) return false
    const schema = /^\s*\{\s*"schema"\s*:\s*"(.*?)"/.exec(head)?.[1] ?? JSON.parse(readFileSync(file, 'utf8')).schema
    return schema.startsWith(prefix)
  } catch {
    // Missing, no plain file, or another program's.
    return false
  }
}
