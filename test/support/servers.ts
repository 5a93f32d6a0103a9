// A real Redis and a real S3-compatible server (MinIO), on loopback, for tests and benches.
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { AwsClient } from 'aws4fetch'
import { execa } from 'execa'
import which from 'which'

export const STORE_KEY = { AWS_ACCESS_KEY_ID: 'made-up-user', AWS_SECRET_ACCESS_KEY: 'made-up-store-secret' }

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address() as { port: number }
  await once(probe.close(), 'close')
  return port
}

/** It gets an empty environment and a scratch folder. `whenDone` takes the function that ends it. */
async function startServer(program, argsIn, env, isReady, whenDone) {
  const home = mkdtempSync(join(tmpdir(), 'server-'))
  const options = { cwd: home, env: { HOME: home, ...env }, extendEnv: false, reject: false, all: true }
  const args = argsIn(home)
  let process: ReturnType<typeof execa>
  const start = async () => {
    process = execa(which.sync(program), args, options)
    while (!(await isReady().catch(() => false))) {
      if (process.exitCode !== null) throw new Error((await process).all)
      await sleep(50)
    }
  }
  const stop = async () => {
    process.kill('SIGKILL')
    await process
  }
  whenDone(() => stop().then(() => rmSync(home, { recursive: true, force: true })))
  await start()
  return { start, stop, restart: () => stop().then(start) }
}

/** It keeps nothing over a restart. */
export async function startRedis(whenDone) {
  const port = await freePort()
  const cli = (...args: string[]) => execa('redis-cli', ['-p', String(port), ...args], { reject: false })
  const args = () => ['--port', String(port), '--bind', '127.0.0.1', '--save', '']
  const server = await startServer(
    'redis-server',
    args,
    {},
    async () => (await cli('ping')).stdout === 'PONG',
    whenDone,
  )
  return { ...server, port, url: `redis://127.0.0.1:${port}`, cli }
}

/** It keeps its objects over a restart. Its check for updates, its reports home and its console are off. */
export async function startStore(whenDone) {
  const port = await freePort()
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = STORE_KEY
  const client = new AwsClient({ accessKeyId, secretAccessKey, service: 's3', retries: 0 })
  const bucket = `http://127.0.0.1:${port}/parcels`
  const env = {
    MINIO_ROOT_USER: accessKeyId,
    MINIO_ROOT_PASSWORD: secretAccessKey,
    MINIO_UPDATE: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
    MINIO_BROWSER: 'off',
  }
  const args = (home) => {
    mkdirSync(join(home, 'data'))
    return ['server', '--quiet', '--address', `127.0.0.1:${port}`, join(home, 'data')]
  }
  const hasBucket = async () => [200, 409].includes((await client.fetch(bucket, { method: 'PUT' })).status)
  const server = await startServer('minio', args, env, hasBucket, whenDone)
  const keys = async () => (await (await client.fetch(`${bucket}?list-type=2`)).text()).match(/(?<=<Key>)[^<]+/g) ?? []
  return { ...server, port, url: `${bucket}/aec`, keys }
}
