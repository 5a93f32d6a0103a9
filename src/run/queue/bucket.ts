import { createReadStream, createWriteStream } from 'node:fs'
import { rm, stat } from 'node:fs/promises'
import type { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { AwsV4Signer } from 'aws4fetch'
import { type Dispatcher, EnvHttpProxyAgent, request } from 'undici'
import { ConfigError, messageOf } from '../../input/errors.ts'
import { type Store, StoreFailure, temporaryFile } from './store.ts'

const SILENCE_MS = 30_000
const MAX_CONNECTIONS = 64

/** A place in an S3-compatible bucket, given as `https://HOST/BUCKET/PREFIX`. */
export function openBucket(address: string): (runId: string) => Store {
  const url = new URL(address)
  const { bucket, prefix } = split(url)
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_REGION } = process.env
  if (url.username || url.password || !AWS_ACCESS_KEY_ID || !AWS_SECRET_ACCESS_KEY)
    throw new ConfigError(
      `the store at ${url.host} needs its key in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and none in its URL`,
    )
  const signing = {
    accessKeyId: AWS_ACCESS_KEY_ID,
    secretAccessKey: AWS_SECRET_ACCESS_KEY,
    sessionToken: AWS_SESSION_TOKEN || undefined,
    region: AWS_REGION || undefined,
    service: 's3',
    cache: new Map(),
  }
  const dispatcher = new EnvHttpProxyAgent({
    proxyTunnel: false,
    connections: MAX_CONNECTIONS,
    headersTimeout: SILENCE_MS,
    bodyTimeout: SILENCE_MS,
  })
  const fail = (error: unknown): never => {
    throw new StoreFailure(`the store at ${url.host} failed: ${messageOf(error)}`)
  }

  /** Null if there is no such object. */
  async function send(
    method: Dispatcher.HttpMethod,
    path: string,
    upload?: { body: Readable; size: number },
  ): Promise<Dispatcher.ResponseData['body'] | null> {
    const signed = await new AwsV4Signer({ ...signing, method, url: bucket + path }).sign()
    const headers = { ...Object.fromEntries(signed.headers), ...(upload && { 'content-length': `${upload.size}` }) }
    const { statusCode, body } = await request(signed.url, { method, headers, body: upload?.body, dispatcher }).catch(
      fail,
    )
    if (statusCode < 300) return body
    const [code] = valuesOf('Code', await body.text().catch(fail))
    return code === 'NoSuchKey' ? null : fail(`HTTP ${statusCode} ${code ?? ''}`.trim())
  }

  return (runId) => {
    const folder = `${prefix}${runId}/`
    return {
      async put(name, file) {
        const { size } = await stat(file)
        const body = createReadStream(file)
        await (await send('PUT', folder + name, { body, size }).finally(() => body.destroy()))?.dump()
      },
      async get(name, use) {
        const body = await send('GET', folder + name)
        if (!body) return null
        const file = temporaryFile()
        try {
          // A full disk is this machine's fault, and waiting does not mend it.
          await pipeline(body, createWriteStream(file)).catch((error: NodeJS.ErrnoException) =>
            ['open', 'write'].includes(error.syscall ?? '') ? Promise.reject(error) : fail(error),
          )
          return await use(file)
        } finally {
          await rm(file, { force: true })
        }
      },
      async remove(name) {
        await (await send('DELETE', folder + name))?.dump()
      },
      async list() {
        const names: string[] = []
        for (let isTruncated = true; isTruncated; ) {
          const after = names.length > 0 ? `&start-after=${folder}${names.at(-1)}` : ''
          const page = (await (await send('GET', `?list-type=2&prefix=${folder}${after}`))?.text().catch(fail)) ?? ''
          if (!page.includes('<ListBucketResult')) fail('its answer is no list of objects')
          names.push(...valuesOf('Key', page).map((key) => key.slice(folder.length)))
          isTruncated = valuesOf('IsTruncated', page)[0] === 'true'
        }
        return names
      },
    }
  }
}

/** The prefix needs no escape in a URL or in XML, and nor do the names of parcels. */
function split({ origin, host, pathname }: URL): { bucket: string; prefix: string } {
  const [name, ...rest] = pathname.split('/').filter(Boolean)
  if (!name || /[^\w./-]/.test(pathname))
    throw new ConfigError(
      `the store must be https://${host}/BUCKET or https://${host}/BUCKET/PREFIX, in letters, digits, ".", "_" and "-"`,
    )
  return { bucket: `${origin}/${name}/`, prefix: rest.map((part) => `${part}/`).join('') }
}

function valuesOf(tag: string, xml: string): string[] {
  return [...xml.matchAll(new RegExp(`<${tag}>([^<]*)</${tag}>`, 'g'))].map(([, value = '']) => value)
}
