import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { chooseIsolation } from '../../src/environments/index.ts'
import { scratchRoot } from '../../src/environments/scratch.ts'
import { selfTest } from '../../src/environments/self-test.ts'
import { isReadable, simplify } from '../../src/environments/view/rules.ts'
import { MODES, needsMode, openBox, readable, run, SAME_USER, SANDBOX, tree } from './boxes.ts'

const SECRETS = {
  '.git/config': '',
  '.env': '',
  'deep/.env.local': '',
  '.aec/runs/1/record.json': '',
  'out/manifest.json': '{"schema":"aec.run-manifest/1"}',
  'out/trials/a/record.json': '',
  'bench/beam/task.toml': '',
  'bench/beam/solution/solve.py': '',
  'node_modules/.cache/jiti/world.js': '',
  'worlds/dam.ts': '',
  'baselines/main.json': '',
}

// Each test runs with the protection off too, where the same attempt must succeed.
describe.each(MODES)('%s', (mode) => {
  needsMode(mode)

  const open = mode === SAME_USER

  test('only the sandbox hides files outside the grants', async () => {
    const other = await openBox(mode)
    writeFileSync(`${other.workspace}/answer`, '')
    const outside = [`${tree({ file: '' })}/file`, `${other.workspace}/answer`, `${process.cwd()}/package.json`]
    const box = await openBox(mode)
    symlinkSync(outside[0], `${box.workspace}/link`)
    const names = [...outside, box.path(`${box.workspace}/link`)]
    expect(await readable(box, '', names)).toEqual(open ? names : [])
  })

  test('only the sandbox hides secrets below a mount, however it is spelt', async () => {
    const plain = { 'src/main.ts': '', 'web/manifest.json': '{}', 'web/trials/a': '' }
    const root = tree({ ...SECRETS, ...plain })
    const alias = `${tree()}/alias`
    symlinkSync(root, alias)
    symlinkSync('bench/beam/solution', `${root}/shortcut`)
    const hidden = [`${alias}/worlds/dam.ts`, `${root}/baselines`, `${root}/not-there`]
    const box = await openBox(mode, { mounts: [alias, `${root}/bench/beam/solution`, `${root}/.env`], hidden })
    const names = [...Object.keys(plain), ...Object.keys(SECRETS), 'shortcut/solve.py']
    for (const path of [root, alias])
      expect(await readable(box, path, names)).toEqual(open ? names : Object.keys(plain))
  })

  test("only the sandbox hides other trials' files from a mount of the temporary folder", async () => {
    const root = tree({ 'tmp/file': '', 'tmp/aec-a1B2c3/answer': '' })
    scratchRoot()
    vi.stubEnv('TMPDIR', `${root}/tmp`)
    onTestFinished(() => void vi.unstubAllEnvs())
    const [box, outer] = [await openBox(mode, { mounts: [`${root}/tmp`] }), await openBox(mode, { mounts: [root] })]
    const names = ['tmp/file', 'tmp/aec-a1B2c3/answer']
    expect(await readable(box, root, names)).toEqual(open ? names : ['tmp/file'])
    expect(await readable(outer, root, names)).toEqual(open ? names : [])
  })

  test('only the sandbox stops writes to a mount or a read-only bind', async () => {
    const [mount, skills] = [tree(), tree()]
    const box = await openBox(mode, { mounts: [mount], binds: [{ host: skills, at: '/aec/skills' }] })
    await run(box, ['touch', `${mount}/x`, `${box.path(skills)}/x`, 'x'])
    expect([mount, skills, box.workspace].map((folder) => existsSync(`${folder}/x`))).toEqual([open, open, true])
  })

  test("only the sandbox hides the runner's process and its environment", async () => {
    const { stdout } = await run(await openBox(mode), `cat /proc/1/environ /proc/${process.pid}/environ`)
    expect(stdout.includes('VITEST')).toBe(open)
  })

  test('a socket is reached through a bind, and not through a mount', async () => {
    const [bound, mounted] = [tree(), tree()]
    for (const folder of [bound, mounted]) {
      const server = createServer((socket) => socket.end('hello')).listen(`${folder}/s`)
      onTestFinished(() => void server.close())
      await once(server, 'listening')
    }
    const box = await openBox(mode, { mounts: [mounted], binds: [{ host: `${bound}/s`, at: '/aec/actor.sock' }] })
    const ask = async (path) =>
      (await run(box, ['node', '-e', 'net.connect(process.argv[1]).pipe(process.stdout)', path])).stdout
    expect(await ask(box.path(`${bound}/s`))).toBe('hello')
    expect(await ask(`${mounted}/s`)).toBe(open ? 'hello' : '')
  })

  test('the self-test passes only in the sandbox, and elsewhere says what it reached', async () => {
    const verdict = await selfTest(await chooseIsolation([mode])).catch((error) => error.message)
    expect(verdict).toBe(open ? 'its self-test reached a planted file, a hidden file, a port of ours' : undefined)
  })
})

describe('the Linux sandbox', () => {
  needsMode(SANDBOX)

  test("unpacks another user's archive, as root too", async () => {
    const script = 'touch a && tar cf a.tar --owner=1234 a && tar xf a.tar'
    expect(await run(await openBox(SANDBOX), script)).toMatchObject({ code: 0, stderr: '' })
  })

  test('leaves no capability, so a cover stays on', async () => {
    const root = tree({ 'a/secret': '', 'b/plain': '', 'c/plain': '' })
    const box = await openBox(SANDBOX, { mounts: [root], hidden: [`${root}/a`] })
    const script = 'umount "$0/a"; ls "$0/a"; grep Cap /proc/self/status | cut -f2 | sort -u'
    expect((await run(box, ['sh', '-c', script, root])).stdout).toBe('0000000000000000\n')
    const rights = await run(
      box,
      'test -w /proc/sys/kernel/core_pattern || test -w /usr || test -w / || test -f /etc/shadow -a -r /etc/shadow',
    )
    expect(rights.code).toBe(1)
  })

  test("tells bubblewrap's own failure from a program's exit 1", async () => {
    const box = await openBox(SANDBOX, { binds: [{ host: `${tree()}/missing`, at: '/tests' }] })
    await expect(run(box, 'true')).rejects.toMatchObject({
      code: 'start_failed',
      message: expect.stringContaining('bwrap: '),
    })
  })

  test('a program that signals its whole group has only itself to blame', async () => {
    expect((await run(await openBox(SANDBOX), 'kill -KILL 1; kill 0')).code).toBe(143)
  })

  test('shows a bind below a hidden path, and binds within binds', async () => {
    const root = tree({ 'tests/check': '', 'solution/solve': '' })
    const [logs, inner] = [tree(), tree()]
    const binds = [
      { host: inner, at: '/logs/verifier', writable: true },
      { host: logs, at: '/logs', writable: true },
      { host: `${root}/tests` },
    ]
    const box = await openBox(SANDBOX, { binds, hidden: [root] })
    expect(await readable(box, root, ['tests/check', 'solution/solve'])).toEqual(['tests/check'])
    await run(box, 'echo 1 > /logs/verifier/reward.txt')
    expect(readFileSync(`${inner}/reward.txt`, 'utf8')).toBe('1\n')
  })

  test('keeps an installation below the place of the workspace, and leaves no trace of it', async () => {
    const root = tree({ 'tools/v1/agent.sh': '#!/bin/sh\npwd; mv tools moved; touch made' })
    const program = `${root}/tools/v1/agent.sh`
    const box = await openBox(SANDBOX, { at: root, programs: [program] })
    symlinkSync('/nowhere', `${box.workspace}/tools`)
    expect((await run(box, [program])).stdout).toBe(`${root}\n`)
    await box.close()
    expect(readdirSync(box.workspace)).toEqual(['made'])
  })

  test('hides thousands of packages with a few mounts', async () => {
    const names = Array.from({ length: 2000 }, (_, index) => `tasks/t${index}`)
    const root = tree({ ...Object.fromEntries(names.map((name) => [`${name}/answer`, ''])), 'tasks/README': '' })
    symlinkSync('README', `${root}/tasks/link`)
    const box = await openBox(SANDBOX, { mounts: [root], hidden: names.map((name) => `${root}/${name}`) })
    expect(await readable(box, `${root}/tasks`, ['README', 'link', 't7/answer'])).toEqual(['README', 'link'])
    expect(Number((await run(box, 'wc -l < /proc/self/mountinfo')).stdout)).toBeLessThan(100)
  })
})

test('simplifying rules changes no verdict on any file', () => {
  const folders = ['a', 'b', 'c'].flatMap((top) => [top, ...['a', 'a-b', 'c'].map((name) => `${top}/${name}`)])
  const files = [...folders.map((folder) => `${folder}/x`), ...[...'0123456789XYZ'].map((name) => `a/${name}`)]
  const root = tree(Object.fromEntries(files.map((file) => [file, ''])))
  const path = fc.constantFrom(root, ...[...folders, ...files].map((name) => `${root}/${name}`))
  const rule = fc.tuple(path, fc.constantFrom(true, false, false))
  const property = fc.property(fc.array(rule, { maxLength: 200, size: 'max' }), (list) => {
    const rules = new Map([[root, true], ...list])
    const verdicts = (given) => files.map((file) => isReadable(given, `${root}/${file}`))
    expect(verdicts(simplify(rules, () => {}))).toEqual(verdicts(rules))
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})
