import { hash } from 'node:crypto'
import { createRequire } from 'node:module'
import { deflateSync } from 'node:zlib'
import { isBinary } from '../../files/line-ends.ts'

/** Past this many changed lines, a file is given as replaced whole, since the search takes their square. */
const MAX_EDITS = 1000
const BASE_85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~'
const BYTES_A_LINE = 52
const NO_BLOB = '0'.repeat(40)
/** Git refuses a whole patch that names its own folder, in any spelling that some file system takes for it. */
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)/i

/** One side of a change, as git sees it. A link's contents are its target. */
export interface Blob {
  mode: '100644' | '100755' | '120000'
  bytes: Buffer
}

export function fitsInPatch(path: string, isLink: boolean): boolean {
  return !GIT_FOLDER.test(path) && !(isLink && /(^|\/)\.gitmodules(\/|$)/i.test(path))
}

/** One file's part of a patch for `git apply`. The path and the result have one character for each byte. */
export function patchOf(path: string, before: Blob | null, after: Blob | null): string {
  if (before && after && (before.mode === '120000') !== (after.mode === '120000'))
    return patchOf(path, before, null) + patchOf(path, null, after)
  const [old, now] = [before?.bytes ?? Buffer.alloc(0), after?.bytes ?? Buffer.alloc(0)]
  const isSame = old.equals(now)
  if (isSame && before?.mode === after?.mode) return ''
  const [a, b] = [quote(`a/${path}`), quote(`b/${path}`)]
  const lines = [`diff --git ${a} ${b}`]
  if (!before) lines.push(`new file mode ${after?.mode}`)
  else if (!after) lines.push(`deleted file mode ${before.mode}`)
  else if (before.mode !== after.mode) lines.push(`old mode ${before.mode}`, `new mode ${after.mode}`)
  const index = `index ${blobId(before)}..${blobId(after)}${before?.mode === after?.mode ? ` ${after?.mode}` : ''}`
  const head = `${lines.join('\n')}\n`
  if (isSame) return head
  if (isBinary(old) || isBinary(now)) return `${head}${index}\nGIT binary patch\n${literal(now)}\n`
  const names = `--- ${before ? a : '/dev/null'}\n+++ ${after ? b : '/dev/null'}\n`
  return `${head}${index}\n${names}${hunksOf(old.toString('latin1'), now.toString('latin1'))}`
}

function hunksOf(old: string, now: string): string {
  // Loaded here, since most trials only add files.
  const load = (): typeof import('diff') => createRequire(import.meta.url)('diff')
  const options = { context: 3, maxEditLength: MAX_EDITS }
  const patch = old && now ? load().structuredPatch('', '', old, now, undefined, undefined, options) : undefined
  if (!patch) {
    const [removed, added] = [marked('-', old), marked('+', now)]
    return `@@ -${range(1, removed.count)} +${range(1, added.count)} @@\n${removed.text}${added.text}`
  }
  return patch.hunks
    .map(({ oldStart, oldLines, newStart, newLines, lines }) => {
      return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join('\n')}\n`
    })
    .join('')
}

function marked(sign: string, text: string): { count: number; text: string } {
  if (!text) return { count: 0, text: '' }
  const endsLine = text.endsWith('\n')
  const lines = (endsLine ? text.slice(0, -1) : text).split('\n')
  const ending = endsLine ? '' : '\\ No newline at end of file\n'
  return { count: lines.length, text: `${sign}${lines.join(`\n${sign}`)}\n${ending}` }
}

/** An empty range is named by the line before it. */
function range(start: number, count: number): string {
  return `${count === 0 ? start - 1 : start},${count}`
}

function literal(bytes: Buffer): string {
  const packed = deflateSync(bytes, { level: 1 })
  const lines = [`literal ${bytes.length}`]
  for (let at = 0; at < packed.length; at += BYTES_A_LINE) {
    const part = packed.subarray(at, at + BYTES_A_LINE)
    const padded = Buffer.concat([part], Math.ceil(part.length / 4) * 4)
    // The line's length is a letter: A to Z, and then a to z.
    const line = [BASE_85.charCodeAt(9 + part.length)]
    for (let group = 0; group < padded.length; group += 4) {
      const value = padded.readUInt32BE(group)
      for (let unit = 85 ** 4; unit >= 1; unit /= 85) line.push(BASE_85.charCodeAt(Math.floor(value / unit) % 85))
    }
    lines.push(String.fromCharCode(...line))
  }
  return `${lines.join('\n')}\n`
}

function blobId(blob: Blob | null): string {
  return blob ? hash('sha1', Buffer.concat([Buffer.from(`blob ${blob.bytes.length}\0`), blob.bytes])) : NO_BLOB
}

function quote(path: string): string {
  if (/^[!#-[\]-~]+$/.test(path)) return path
  return `"${path.replace(/[^ !#-[\]-~]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`
}
