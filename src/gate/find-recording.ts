import { copyFileSync, mkdirSync, renameSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import type { GateSource } from '../contracts/gate.ts'
import { PASSING_FILES } from '../evidence/run-folder.ts'
import { digestFile } from '../files/digest.ts'
import { look } from '../files/paths.ts'
import { readIndex } from '../gateway/replay/recording.ts'
import { messageOf } from '../input/errors.ts'

/** The name of a trial's tape in its baseline's recording. */
export function tapeName(task: string, arm: string, repetition: number): string {
  return `${task}/${arm}/${repetition}`
}

/** Checks the recording that a baseline names. Undefined if it names none. */
export function findRecording({ file: baselineFile, baseline }: GateSource, root: string): GateSource['recording'] {
  if (!baselineFile || !baseline?.recording) return undefined
  const file = join(dirname(baselineFile), baseline.recording.file)
  const path = resolve(root, file)
  if (!look(path)?.isFile()) return { fault: `${file} is missing` }
  try {
    if (digestFile(path) !== baseline.recording.sha256) throw new Error('its SHA-256 is not the one in the baseline')
    readIndex(path)
    return { file }
  } catch (error) {
    return { fault: `${file} is damaged: ${messageOf(error)}` }
  }
}

/**
 * The same for a baseline in a checkout that is about to be removed. The project's own recording serves if it is the
 * same, as it mostly is. That also covers Git LFS, whose files the checkout lacks.
 */
export function keepRecording(source: GateSource, checkout: string, root: string): GateSource['recording'] {
  const own = findRecording(source, root)
  if (!own || 'file' in own) return own
  const found = findRecording(source, checkout)
  if (!found || 'fault' in found) return found
  const file = join(PASSING_FILES.recordings, `${source.baseline?.recording?.sha256}.recording`)
  const copy = resolve(root, file)
  mkdirSync(dirname(copy), { recursive: true })
  copyFileSync(resolve(checkout, found.file), `${copy}.${process.pid}`)
  renameSync(`${copy}.${process.pid}`, copy)
  return { file }
}
