// Runs off the main thread.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

/** The content has one character for each byte. A small buffer would be sent with the whole block that it is a part of. */
export function writeSmallFile(file: string, content: string): void {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content, 'latin1')
}
