import { closeSync, fstatSync, ftruncateSync, openSync, readSync } from 'node:fs'
import { MAX_OUTPUT } from '../shell.ts'

/** What a kernel has printed since this was last called. */
export function takeOutput(file: string): string {
  const descriptor = openSync(file, 'a+')
  try {
    const bytes = Buffer.allocUnsafe(Math.min(fstatSync(descriptor).size, MAX_OUTPUT))
    const text = bytes.toString('utf8', 0, readSync(descriptor, bytes, 0, bytes.length, 0))
    ftruncateSync(descriptor)
    return bytes.length < MAX_OUTPUT ? text : `${text}\n[only the first 16 MiB were kept]\n`
  } finally {
    closeSync(descriptor)
  }
}
