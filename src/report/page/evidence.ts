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
  /** Null while the trial runs, or if it never ended. */
  record: TrialRecord | null
  read(path: string, from: number, length: number): Promise<Part>
}

const NOTHING: Part = { bytes: new ArrayBuffer(0), size: 0 }
const PART_BYTES = 4 * 1024 * 1024

export async function openEvidence(run: Run, { id, attempt }: Trial, running: boolean): Promise<Evidence> {
  if (run.served) {
    const evidence: Evidence = { id, record: null, read: (...range) => readServed(id, ...range) }
    const text = running || attempt === null ? '' : (await readText(evidence, 'record.json', Infinity)).text
    return { ...evidence, record: text ? JSON.parse(text) : null }
  }
  if (attempt === null) return { id, record: null, read: async () => NOTHING }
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
  evidence: Evidence,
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
  script.src = `${trialPath(id).split('/').map(encodeURIComponent).join('/')}/${PACK_FILE}`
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
  const starts = new Map<string, Blob>()
  for (const [path, length] of files) {
    starts.set(path, new Blob([new Uint8Array(plain, at, length)]))
    at += length
  }
  const sizeOf = (path: string): number => record.artefacts.find((artefact) => artefact.path === path)?.bytes ?? 0
  return { id, record, read: (path, ...range) => readBlob(starts.get(path) ?? new Blob(), sizeOf(path), ...range) }
}
