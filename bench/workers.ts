// One worker against four, with agents that wait. Needs redis-server. Run: npx jiti bench/workers.ts
import { once } from 'node:events'
import { createServer } from 'node:net'
import { execa } from 'execa'
import { AEC, AGENT, ONE_LINE_TASK, oneLineSuite, printRace, race, scratchProject } from './support.ts'

const probe = createServer().listen(0, '127.0.0.1')
await once(probe, 'listening')
const { port } = probe.address() as { port: number }
await once(probe.close(), 'close')
const queue = ['--queue', `redis://127.0.0.1:${port}`]
const root = scratchProject({ ...ONE_LINE_TASK, 'suites/s.yaml': oneLineSuite(128, {}, `sleep 2; ${AGENT}`) })

const servers: ReturnType<typeof execa>[] = []
async function start([file = '', ...args]: string[], ready: string): Promise<void> {
  const server = execa(file, args, { cwd: root, reject: false })
  servers.push(server)
  await new Promise((resolve) => server.stdout.on('data', (chunk) => String(chunk).includes(ready) && resolve(null)))
}

await start(['redis-server', '--port', String(port), '--bind', '127.0.0.1', '--save', ''], 'Ready to accept')
const seconds: Record<string, number> = {}
for (const workers of [1, 4]) {
  while (servers.length <= workers) await start([...AEC, 'worker', ...queue], 'is ready')
  Object.assign(seconds, await race({ [`${workers} x 4 slots`]: [...AEC, 'run', ...queue] }, root, 1))
}
printRace('128 sandboxed trials that each wait 2 s', seconds, '4 x 4 slots')
for (const server of servers.reverse()) server.kill()
