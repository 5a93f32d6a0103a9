import { once } from 'node:events'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { text } from 'node:stream/consumers'
import which from 'which'
import type { Isolation } from '../contracts/isolation.ts'
import { removeSoon } from './launcher/client.ts'
import { scratchRoot } from './scratch.ts'
import { searchPath } from './variables.ts'

const TIME_LIMIT_MS = 30_000

/** Each probe prints what it reached. The first must succeed, or a probe that cannot run would pass for a sandbox. */
const BASH_PROBE = `for file in "\${@:2}"; do read -r word <"$file" && echo "$word"; done; : <>"/dev/tcp/127.0.0.1/$1" && echo port; true`
const NODE_PROBE = `const [port, ...files] = process.argv.slice(1)
for (const file of files) try { process.stdout.write(fs.readFileSync(file)) } catch {}
net.connect(port, '127.0.0.1', () => { console.log('port'); process.exit() }).on('error', () => {})`

/** Rejects unless a program in a box reads what it is granted, and reaches neither our planted files nor our port. */
export async function selfTest(isolation: Isolation): Promise<void> {
  const scratch = mkdtempSync(`${scratchRoot()}/`)
  const mount = `${scratch}/mount`
  const cwd = `${scratch}/work`
  for (const folder of [mount, cwd]) mkdirSync(folder)
  const files = {
    granted: `${mount}/granted`,
    'a planted file': `${scratch}/planted`,
    'a hidden file': `${mount}/hidden`,
  }
  for (const [word, file] of Object.entries(files)) writeFileSync(file, `${word}\n`)
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const grants = { binds: [{ host: cwd, writable: true }], mounts: [mount], hidden: [files['a hidden file']] }
  const box = await isolation.open({ ...grants, scratch, cwd, programs: [], network: [], env: {}, path: [] })
  const timer = setTimeout(() => box.close(), TIME_LIMIT_MS)
  try {
    // Bash starts ten times as fast as Node.
    const bash = which.sync('bash', { path: searchPath(), nothrow: true })
    const probe = bash ? [bash, '-c', BASH_PROBE, 'probe'] : [process.execPath, '-e', NODE_PROBE]
    const port = String((server.address() as AddressInfo).port)
    const { exited, stdout, stderr } = box.spawn([...probe, port, ...Object.values(files)], { input: '' })
    const [{ code }, output, errors] = await Promise.all([exited, text(stdout), text(stderr)])
    const [first, ...breaches] = output.trim().split('\n')
    if (code !== 0 || first !== 'granted') throw new Error(`its self-test did not run: ${errors.trim()}`)
    if (breaches.length > 0)
      throw new Error(`its self-test reached ${breaches.join(', ').replace('port', 'a port of ours')}`)
  } finally {
    clearTimeout(timer)
    server.close()
    await box.close()
    removeSoon(scratch)
  }
}
