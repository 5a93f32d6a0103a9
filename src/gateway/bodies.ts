import type { IncomingHttpHeaders } from 'node:http'
import { pipeline, type Readable, type Transform } from 'node:stream'
import { createBrotliDecompress, createUnzip } from 'node:zlib'
import type { JsonObject } from '../contracts/json.ts'
import { asObjects, parseObject } from '../input/json.ts'

export const MAX_BODY_BYTES = 64 * 1024 * 1024

/** The encodings that every supported Node can read. No other is asked of a provider. */
export const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
])

export function decoderFor(headers: IncomingHttpHeaders): Transform | undefined {
  return DECODERS.get(String(headers['content-encoding']).toLowerCase())?.()
}

/** A whole body, decoded. Null if it is over the limit, and then the rest is left unread. */
export function readBody(body: Readable, headers: IncomingHttpHeaders): Promise<Buffer | null> {
  const decoder = decoderFor(headers)
  const source = decoder ? pipeline(body, decoder, () => {}) : body
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = []
    let bytes = 0
    source.on('error', reject).on('end', () => resolve(Buffer.concat(chunks.splice(0))))
    source.on('data', (chunk: Buffer) => {
      bytes += chunk.length
      if (bytes <= MAX_BODY_BYTES) return void chunks.push(chunk)
      source.pause()
      resolve(null)
    })
  })
}

/** The object that a body holds, or the objects: without `alt=sse`, Gemini sends an array. */
export function objectsIn(text: string): JsonObject[] {
  return asObjects([parseObject(`{"body":${text}}`)?.body].flat())
}
