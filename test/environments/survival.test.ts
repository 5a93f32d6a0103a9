import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, cpSync, existsSync, readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { describe, expect, onTestFinished, test } from 'vitest'
import which from 'which'
import { signal } from '../../src/environments/launcher/sweep.ts'
import { ownPath } from '../../src/input/own-package.ts'
import { needs } from '../support/needs.ts'
import { MODES, needsMode, processesWith, SANDBOX, tree, uniqueSeconds } from './boxes.ts'

const NOBODY = 65534
const PATIENCE = { timeout: 30_000, interval: 20 }

/** The text of a runner in a process of its own, in which `start(script)` runs a script in a new box. */
function runner(mode, body, root = ownPath()) {
  const script = `
    import fs from 'node:fs'
    import { chooseIsolation, scratchRoot } from ${JSON.stringify(`${root}/dist/src/environments/index.js`)}
    const isolation = await chooseIsolation(['${mode}'])
    async function start(script, grants) {
      const scratch = fs.mkdtempSync(scratchRoot() + '/')
      const box = await isolation.open({ scratch, cwd: scratch, binds: [{ host: scratch, writable: true }],
        programs: [], mounts: [], hidden: [], network: [], env: {}, path: [], ...grants })
      return { box, ...box.spawn(['sh', '-c', script], { input: '' }) }
    }
    ${body}`
  return ['--input-type=module', '-e', script]
}

function startRunner(mode, body, seconds) {
  const child = spawn(process.execPath, runner(mode, body), {
    env: { ...process.env, SECONDS: seconds },
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  return { child, line: async () => (await lines.next()).value }
}

/** Our own Node may lie in root's home, and some builds, such as conda's, do not run once moved. */
function nodeFor(user, folder) {
  const runs = (node) => spawnSync(node, ['-e', ''], user).status === 0
  const installed = [process.execPath, ...which.sync('node', { all: true })].find(runs)
  if (installed) return installed
  cpSync(process.execPath, `${folder}/node`)
  return [`${folder}/node`].find(runs)
}

function childrenOf(parent, word) {
  return processesWith(word).filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/status`, 'utf8').includes(`PPid:\t${parent}\n`)
    } catch {
      return false
    }
  })
}

const DAEMON = `
  const agent = await start('setsid sleep $S & mkdir -m 0 shut; echo up; sleep $S'.replaceAll('$S', process.env.SECONDS))
  agent.stdout.once('data', () => console.log(scratchRoot()))
  console.log(await agent.exited.catch((error) => error.code))
  await agent.box.close()
  const next = await start('exit 3')
  console.log((await next.exited).code)
  await next.box.close()`

describe.each(MODES)('%s', (mode) => {
  needsMode(mode)

  test('SIGKILL of the runner leaves no agent and no scratch folder', async () => {
    const seconds = uniqueSeconds()
    const { child, line } = startRunner(mode, DAEMON, seconds)
    const scratch = await line()
    expect(processesWith(seconds).length).toBeGreaterThan(1)
    child.kill('SIGKILL')
    await expect.poll(() => [processesWith(seconds), existsSync(scratch)], PATIENCE).toEqual([[], false])
  })

  test('a box that is left open does not keep the runner alive', () => {
    const body = `const agent = await start('echo done'); agent.stdout.pipe(process.stdout); await agent.exited`
    expect(
      spawnSync(process.execPath, runner(mode, body), { encoding: 'utf8', timeout: PATIENCE.timeout }),
    ).toMatchObject({ status: 0, stdout: 'done\n' })
  })

  test.each(['SIGKILL', 'SIGTERM'])('%s of the launcher voids the trial, and the next one runs', async (name) => {
    const seconds = uniqueSeconds()
    const { child, line } = startRunner(mode, DAEMON, seconds)
    const exited = once(child, 'exit')
    const scratch = await line()
    process.kill(childrenOf(child.pid, 'aec-launcher')[0], name)
    expect(await line()).toBe('host_error')
    expect(processesWith(seconds)).toEqual([])
    expect(await line()).toBe('3')
    expect(await exited).toEqual([0, null])
    expect(existsSync(scratch)).toBe(false)
  })
})

describe('the Linux sandbox', () => {
  needsMode(SANDBOX)

  test('no agent survives SIGKILL of both runner and launcher while sandboxes start', async () => {
    const seconds = uniqueSeconds()
    const body = `for (let i = 0; i < 60; i++) await start('exec sleep ' + process.env.SECONDS); console.log(scratchRoot())`
    const { child, line } = startRunner(SANDBOX, body, seconds)
    const scratch = await line()
    onTestFinished(() => void spawnSync('rm', ['-rf', scratch]))
    const [launcher] = childrenOf(child.pid, 'aec-launcher')
    const agents = () => processesWith(`sleep\0${seconds}`)
    await expect.poll(() => agents().length, PATIENCE).toBeGreaterThan(0)
    for (const pid of [child.pid, launcher]) process.kill(pid, 'SIGKILL')
    await expect.poll(agents, PATIENCE).toEqual([])
    // A bubblewrap that lost its outer half before it could start anything waits for ever.
    for (const pid of processesWith(seconds)) signal(pid, 'SIGKILL')
  })

  test("SIGKILL of bubblewrap is the host's fault, not the agent's", async () => {
    const seconds = uniqueSeconds()
    const { child, line } = startRunner(SANDBOX, DAEMON, seconds)
    await line()
    process.kill(childrenOf(childrenOf(child.pid, 'aec-launcher')[0], seconds)[0], 'SIGKILL')
    expect(await line()).toBe('host_error')
    expect(processesWith(seconds)).toEqual([])
  })

  test('works for an ordinary user, and passes on no open descriptor', ({ skip }) => {
    needs(skip, 'curl')
    const root = tree({ 'mount/plain': 'plain\n', 'mount/.env': 'secret\n' })
    chmodSync(root, 0o755)
    const parts = [
      'package.json',
      'assets/sandbox',
      'dist/src/environments',
      'dist/src/contracts',
      'dist/src/files',
      'dist/src/input',
      'dist/src/validity',
      'node_modules/tinypool',
      'node_modules/which',
      'node_modules/isexe',
    ]
    for (const part of parts) cpSync(ownPath(part), `${root}/${part}`, { recursive: true })
    const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {}
    const node = nodeFor(user, root)
    skip(!node, 'needs a Node that an ordinary user can run')
    const body = `
      const server = (await import('node:http')).createServer((_, r) => r.end('hello')).listen(0, '127.0.0.1').unref()
      await new Promise((done) => server.on('listening', done))
      const address = '127.0.0.1:' + server.address().port
      const script = 'id -u; cat "$M/plain" "$M/.env" /proc/self/fd/99; mkdir -p a/b; chmod 0 a; curl -s ' + address
      const M = process.cwd() + '/mount'
      const agent = await start(script, { mounts: [M], env: { M }, network: [address] })
      console.log(scratchRoot())
      agent.stdout.pipe(process.stdout)
      await agent.exited
      await agent.box.close()`
    const command = ['-c', 'exec "$@" 99<mount/.env', 'bash', node, ...runner(SANDBOX, body, root)]
    const { stdout, stderr } = spawnSync('bash', command, {
      ...user,
      cwd: root,
      env: { PATH: '/usr/bin:/bin' },
      encoding: 'utf8',
    })
    const [scratch, ...lines] = stdout.split('\n')
    expect([stderr, ...lines]).toEqual(['', String(user.uid ?? process.getuid()), 'plain', 'hello'])
    expect(existsSync(scratch)).toBe(false)
  })
})

test.each([
  [{}, /apt-get install bubblewrap/],
  [
    { bwrap: '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1' },
    /No permissions.*\n.*(docker run|sysctl)/,
  ],
])('a sandbox that cannot start says what would fix it (%#)', (files, advice) => {
  const { stderr } = spawnSync(process.execPath, runner('sandbox', ''), {
    env: { PATH: tree(files) },
    encoding: 'utf8',
  })
  expect(stderr).toMatch(/ConfigError: isolation "linux_sandbox" cannot start/)
  expect(stderr).toMatch(advice)
})
