import type { TrialRecord } from '../../contracts/record.ts'
import { trialPath } from '../../evidence/trial-id.ts'
import { PACK_CALLBACK, PACK_FILE, type PackHeader } from '../page-data.ts'
import type { Run, Trial } from './run.ts'
import { ask } from './server.ts'

/** Some of a file. It is empty at the end of what can be had here, which may be short of `size`. */
export interface Part {
  bytes: ArrayBuffer
  size: number
}

/** One trial's files, wherever they come from. */
export interface Evidence {
  id: string
  /** True if every file can be read whole. */
  served: boolean
  /** Null while the trial runs, or if it never ended. */
  record: TrialRecord | null
  /** The same function for as long as it reads the same files. */
  read(path: string, from: number, length: number): Promise<Part>
}

const NOTHING: Part = { bytes: new ArrayBuffer(0), size: 0 }
const PART_BYTES = 4 * 1024 * 1024

const servedReaders = new Map<string, Evidence['read']>()

/** `earlier` is the number of an attempt that was shelved. Only a server has those. */
export async function openEvidence(
  run: Run,
  { id, attempt }: Trial,
  running: boolean,
  earlier?: number,
): Promise<Evidence> {
  if (run.served) {
    const folder = earlier ? `attempts/${earlier}/` : ''
    const read = servedReaders.get(`${id} ${folder}`) ?? ((path, ...range) => readServed(id, folder + path, ...range))
    servedReaders.set(`${id} ${folder}`, read)
    const text =
      running && !earlier ? '' : (await readText({ read }, earlier ? 'attempt.json' : 'record.json', Infinity)).text
    const stored = text ? JSON.parse(text) : null
    const isCurrent = earlier || attempt !== null
    return { id, served: true, record: isCurrent && stored?.evaluation ? stored : null, read }
  }
  if (attempt === null) return { id, served: false, record: null, read: async () => NOTHING }
  const pack = run.packs[id] ?? (await loadPack(id))
  const evidence = pack ? await unpack(id, pack) : null
  if (evidence?.record?.attempt === attempt) return evidence
  throw new Error(
    `This trial's evidence is not beside the page, in ${trialPath(id)}. Unzip the whole run and open its report.html, or run "aec view" on it.`,
  )
}

/** The same evidence, with one file as the user has picked it from disk. */
export function withFile(evidence: Evidence, picked: string, file: File): Evidence {
  const read: Evidence['read'] = (path, from, length) =>
    path === picked ? readBlob(file, file.size, from, length) : evidence.read(path, from, length)
  return { ...evidence, read }
}

/** A file's start, as text. */
export async function readText(
  evidence: Pick<Evidence, 'read'>,
  path: string,
  most: number,
): Promise<{ text: string; read: number; size: number }> {
  const decoder = new TextDecoder()
  for (let [text, read] = ['', 0]; ; ) {
    const { bytes, size } = await evidence.read(path, read, Math.min(PART_BYTES, most - read))
    text += decoder.decode(bytes, { stream: true })
    read += bytes.byteLength
    if (bytes.byteLength === 0 || read >= Math.min(size, most)) return { text, read, size }
  }
}

/** A file's last lines, as text. */
export async function readEnd(
  { read }: Evidence,
  path: string,
  most: number,
): Promise<{ text: string; isCut: boolean }> {
  const { size } = await read(path, 0, 0)
  const text = new TextDecoder().decode((await read(path, Math.max(0, size - most), most)).bytes)
  return { text: (size > most ? text.replace(/^.*\n(?=.)/, '') : text).trimEnd(), isCut: size > most }
}

/** Null if only a part of it can be had here. */
export async function readWhole({ read }: Evidence, path: string, type: string): Promise<Blob | null> {
  const parts: ArrayBuffer[] = []
  for (let from = 0; ; ) {
    const { bytes, size } = await read(path, from, PART_BYTES)
    parts.push(bytes)
    from += bytes.byteLength
    if (from >= size) return new Blob(parts, { type })
    if (bytes.byteLength === 0) return null
  }
}

/** The address of a trial's file, from a page that was opened from disk. */
export function addressOf(id: string, path: string): string {
  return `${trialPath(id)}/${path}`.split('/').map(encodeURIComponent).join('/')
}

async function readServed(trial: string, path: string, from: number, length: number): Promise<Part> {
  try {
    const response = await ask('file', { trial, path, from: String(from), length: String(length) })
    return { bytes: await response.arrayBuffer(), size: Number(response.headers.get('aec-size')) }
  } catch (error) {
    if ((error as Error).cause === 404) return NOTHING
    throw error
  }
}

async function readBlob(blob: Blob, size: number, from: number, length: number): Promise<Part> {
  return { bytes: await blob.slice(from, from + length).arrayBuffer(), size }
}

/** Null if there is none. */
function loadPack(id: string): Promise<string | null> {
  const script = document.createElement('script')
  Object.assign(window, {
    [PACK_CALLBACK]: (detail: string) => document.currentScript?.dispatchEvent(new CustomEvent('pack', { detail })),
  })
  script.src = addressOf(id, PACK_FILE)
  return new Promise<string | null>((resolve) => {
    script.addEventListener('pack', (event) => resolve((event as CustomEvent).detail))
    for (const end of ['load', 'error']) script.addEventListener(end, () => resolve(null))
    document.head.append(script)
  }).finally(() => script.remove())
}

async function unpack(id: string, pack: string): Promise<Evidence> {
  const binary = atob(pack)
  const zipped = new Blob([new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at))])
  const plain = await new Response(zipped.stream().pipeThrough(new DecompressionStream('gzip'))).arrayBuffer()
  let at = new Uint8Array(plain).indexOf(10) + 1
  const { record, files }: PackHeader = JSON.parse(new TextDecoder().decode(plain.slice(0, at)))
  const ends = new Map<string, Blob[]>()
  for (const [path, head, tail = 0] of files) {
    ends.set(path, [new Blob([new Uint8Array(plain, at, head)]), new Blob([new Uint8Array(plain, at + head, tail)])])
    at += head + tail
  }
  const read: Evidence['read'] = (path, from, length) => {
    const size = record.artefacts.find((artefact) => artefact.path === path)?.bytes ?? 0
    const [head = new Blob(), tail = new Blob()] = ends.get(path) ?? []
    const tailStart = size - tail.size
    if (tailStart === head.size) return readBlob(new Blob([head, tail]), size, from, length)
    return from >= tailStart ? readBlob(tail, size, from - tailStart, length) : readBlob(head, size, from, length)
  }
  return { id, served: false, record, read }
}
