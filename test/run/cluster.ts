import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { execa } from 'execa'
import { expect, onTestFinished } from 'vitest'
import { createProject, type Files, type Project, repository } from '../support/project.ts'
import { STORE_KEY, startRedis, startStore } from '../support/servers.ts'

export const eventually = { timeout: 60_000, interval: 20 }
export const CLUSTER_TOOLS = ['redis-server', 'redis-cli', 'minio', 'bwrap']
/** Namespaces of the worker's own, in which the scheduler's project is an empty folder. It keeps its process id. */
const APART = ['--mount', '--uts', '--ipc', ...(process.getuid() ? ['--map-root-user'] : [])]
const HIDE = 'mount -t tmpfs none "$0" && [ -z "$(ls -A "$0")" ] && exec "$@"'
/** How many jobs one worker has claimed, and the scheduler has not withdrawn. */
const COUNT_LEASES = `local count = 0
for _, key in ipairs(redis.call('KEYS', '*')) do
  local claim = redis.call('TYPE', key).ok == 'hash' and redis.call('HGET', key, 'progress')
  if claim and string.find(claim, ARGV[1], 1, true) then count = count + 1 end
end
return count`

/** A way to a port, which can be cut and mended. */
async function wireTo(port: number) {
  const sockets = new Set()
  let isCut = false
  const server = createServer({ noDelay: true }, (near) => {
    if (isCut) return near.destroy()
    const far = connect({ port, host: '127.0.0.1', noDelay: true })
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from)
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy())
      from.pipe(to)
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const cut = (now = true) => {
    isCut = now
    if (isCut) for (const socket of sockets) socket.destroy()
  }
  onTestFinished(() => {
    cut()
    server.close()
  })
  return { port: server.address().port, cut }
}

/** A queue for the project's runs. With `sharedFolder` it has no store, and its workers see the run's folder. */
export async function startCluster(project: Project, { sharedFolder = false } = {}) {
  const [redis, store] = await Promise.all([
    startRedis(onTestFinished),
    sharedFolder ? null : startStore(onTestFinished),
  ])
  const settingsAt = (redisPort, storePort) => ({
    AEC_QUEUE: `redis://127.0.0.1:${redisPort}`,
    ...(store && { AEC_STORE: store.url.replace(`:${store.port}`, `:${storePort}`), ...STORE_KEY }),
  })
  const settings = settingsAt(redis.port, store?.port)

  /** Each has a checkout of its own. */
  async function startWorker(files: Files, { slots = 2, env = {}, args = [], isApart = !sharedFolder } = {}) {
    const checkout = createProject(files)
    const wires = await Promise.all([wireTo(redis.port), wireTo(store?.port)])
    const command = [process.execPath, `${repository}/dist/src/cli/main.js`, 'worker', '--concurrency', `${slots}`]
    const [program, ...rest] = [...(isApart ? ['unshare', ...APART, 'sh', '-c', HIDE, project.root] : []), ...command]
    const { PATH, HOME } = process.env
    const worker = execa(program, [...rest, ...args], {
      cwd: checkout.root,
      env: { PATH, HOME, ...settingsAt(wires[0].port, wires[1].port), ...env },
      extendEnv: false,
      reject: false,
      all: true,
    })
    onTestFinished(() => void worker.kill('SIGKILL'))
    let output = ''
    worker.all.on('data', (chunk) => (output += chunk))
    await expect.poll(() => output, eventually).toContain('is ready')
    const cutOff = (now = true) => wires.map((wire) => wire.cut(now))
    const name = /worker (\S+) is ready/.exec(output)[1]
    const leases = async () => Number((await redis.cli('eval', COUNT_LEASES, '0', name)).stdout)
    return { process: worker, checkout, output: () => output, cutOff, leases }
  }

  /** The scheduler has no model's key. */
  function run(args: string[] = [], env = {}) {
    const running = project.aec(['run', ...args], { ...settings, ...env })
    onTestFinished(() => void running.kill('SIGKILL'))
    return running
  }
  return { redis, store, settings, startWorker, run }
}

export function ledgerOf(project: Project, run = '.aec/runs/latest'): number {
  const lines = project.exists(`${run}/spend.tsv`) ? project.read(`${run}/spend.tsv`).trim().split('\n') : []
  return lines.reduce((sum, line) => sum + Number(line.split('\t')[1]), 0)
}
