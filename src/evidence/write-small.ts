// Another thread calls these for each trial. They take text, which is far quicker to send than an object or a buffer.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { writeWhole } from '../files/write-whole.ts'

/**
 * The content has one character for each byte.
 * @public Another thread calls it by name.
 */
export function writeSmallFile(file: string, content: string): void {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content, 'latin1')
}

export function writeRecordJson(folder: string, json: string): void {
  mkdirSync(folder, { recursive: true })
  writeWhole(`${folder}/record.json`, `${json}\n`)
}
