// A file's name may be any bytes, and Node reads those that are not UTF-8 as U+FFFD, which names another file.
// So trees hold "byte paths": strings with one character for each byte.
import { lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs'

const NOT_ASCII = /[^\0-\x7f]/

export function toBytes(text: string): string {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text
}

/** For people to read. */
export function toText(path: string): string {
  return NOT_ASCII.test(path) ? Buffer.from(path, 'latin1').toString() : path
}

/** A byte path as Node's file functions take it. */
export function onDisk(path: string): string | Buffer {
  return NOT_ASCII.test(path) ? Buffer.from(path, 'latin1') : path
}

/** Joins two byte paths. The empty path is a tree's root. */
export function below(folder: string, name: string): string {
  return folder && name ? `${folder}/${name}` : folder || name
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')))
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1)
}

export function namesIn(folder: string): string[] {
  return readdirSync(onDisk(folder), 'latin1')
}

export function targetOf(link: string): string {
  return readlinkSync(onDisk(link), 'latin1')
}

export function statsOf(path: string): Stats | undefined {
  return lstatSync(onDisk(path), { throwIfNoEntry: false })
}
