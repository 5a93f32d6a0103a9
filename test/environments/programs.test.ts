import { once } from 'node:events'
import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { chooseIsolation } from '../../src/environments/index.ts'
import { removeTree } from '../../src/files/remove-tree.ts'
import { needs } from '../support/needs.ts'
import { MODES, needsMode, openBox, processesWith, run, SAME_USER, tree, uniqueSeconds } from './boxes.ts'

describe.each(MODES)('%s', (mode) => {
  needsMode(mode)

  test('carries input, both outputs and the exit code', async () => {
    const input = 'é'.repeat(200_000)
    const result = await run(await openBox(mode), 'cat; echo oops >&2; exit 1', input)
    expect(result).toEqual({ code: 1, signal: null, stdout: input, stderr: 'oops\n' })
  })

  test('lets a program open its streams by name', async () => {
    const result = await run(await openBox(mode), 'cat /dev/stdin > /dev/stdout; echo two > /dev/stderr', 'one')
    expect(result).toMatchObject({ stdout: 'one', stderr: 'two\n' })
  })

  test('holds a conversation, and drops what is written after the end', async () => {
    const program = (await openBox(mode)).spawn(['sh', '-c', 'read a; echo "got $a"; read b'])
    program.stdin.write('one\n')
    expect(String(await once(program.stdout, 'data'))).toBe('got one\n')
    program.stdin.write('two\n')
    expect((await program.exited).code).toBe(0)
    expect(await new Promise((done) => program.stdin.write('late', done))).toBeFalsy()
  })

  test('gives a clean environment, a private HOME and a short TMPDIR', async () => {
    vi.stubEnv('HOST_SECRET', 'leaked')
    onTestFinished(() => void vi.unstubAllEnvs())
    const box = await openBox(mode, { env: { STYLE: 'terse' }, path: ['/first'], scratch: tree() })
    writeFileSync(`${box.home}/note`, 'mine\n')
    const { stdout } = await run(box, 'cat ~/note; touch "$TMPDIR/x" && env')
    expect(stdout).toMatch(/^mine\n/)
    expect(stdout).toMatch(/^STYLE=terse$/m)
    expect(stdout).toMatch(/^PATH=\/first:/m)
    expect(stdout).toMatch(/^TMPDIR=.{4,45}$/m)
    expect(stdout).not.toMatch(/leaked|NODE_|VITEST/)
  })

  test("runs the host's Node and Python", async ({ skip }) => {
    needs(skip, 'python3')
    const { stdout } = await run(await openBox(mode), `node -v; python3 -c 'import ssl, sqlite3; print("ok")'`)
    expect(stdout).toBe(`${process.version}\nok\n`)
  })

  test('tells a program that never started from one that failed', async () => {
    const box = await openBox(mode)
    writeFileSync(`${box.workspace}/data`, '')
    for (const command of ['no-such-program', './data', 'a\0b']) {
      await expect(run(box, [command])).rejects.toMatchObject({ code: 'start_failed' })
    }
    await expect(run(box, ['true', 'x'.repeat(200_000)])).rejects.toThrow('too long')
    expect((await run(box, 'exit 127')).code).toBe(127)
  })

  test('passes a signal to the program itself', async () => {
    const box = await openBox(mode)
    const polite = box.spawn(['sh', '-c', '(sleep 30 &); trap "exit 7" TERM; echo ready; while :; do sleep 0.02; done'])
    await once(polite.stdout, 'data')
    polite.kill('SIGTERM')
    expect(await polite.exited).toEqual({ code: 7, signal: null })
    const blunt = box.spawn(['sleep', '30'])
    blunt.kill('SIGTERM')
    expect(await blunt.exited).toEqual({ code: null, signal: 'SIGTERM' })
    expect(await text(blunt.stderr)).toBe('')
  })

  test('ends daemons on close, whichever pipes they hold', async () => {
    const seconds = uniqueSeconds()
    const box = await openBox(mode)
    const script = `trap '' TERM; setsid sleep ${seconds} & env -i sleep ${seconds} & (setsid sleep ${seconds} &); echo up; read a`
    const program = box.spawn(['sh', '-c', script])
    await once(program.stdout, 'data')
    expect(processesWith(seconds).length).toBeGreaterThanOrEqual(4)
    program.stdin.end('\n')
    expect((await program.exited).code).toBe(0)
    await box.close()
    expect(processesWith(seconds)).toEqual([])
    expect(await text(program.stderr)).toBe('')
  })

  test('can close at any moment of start-up', async () => {
    const seconds = uniqueSeconds()
    for (let delay = 0; delay < 12; delay++) {
      const box = await openBox(mode, { network: ['a.test'] })
      const { exited } = box.spawn(['sleep', seconds])
      await sleep(delay)
      await box.close()
      expect(processesWith(seconds)).toEqual([])
      expect((await exited).signal).toBe('SIGKILL')
    }
  })

  test('makes a program wait for a slow reader, and loses nothing', async () => {
    const box = await openBox(mode)
    const program = box.spawn(['sh', '-c', 'head -c 20000000 /dev/zero; touch done'])
    await once(program.stdout, 'readable')
    await sleep(300)
    expect(existsSync(`${box.workspace}/done`)).toBe(false)
    expect(program.stdout.readableLength).toBeLessThan(2_000_000)
    let bytes = 0
    for await (const chunk of program.stdout) bytes += chunk.length
    expect(bytes).toBe(20_000_000)
  })
})

test('takes the first mode on offer, once, and never falls back unasked', async () => {
  const foreign = process.platform === 'linux' ? 'macos_sandbox' : 'linux_sandbox'
  const [first, second] = await Promise.all([chooseIsolation([foreign, SAME_USER]), chooseIsolation([SAME_USER])])
  expect(first).toBe(second)
  expect(first.sealed).toBe(false)
  await expect(chooseIsolation([foreign])).rejects.toMatchObject({ code: 'AEC_CONFIG' })
})

test('removeTree copes with closed folders, odd names and great depth, and follows no link', async () => {
  const kept = tree({ file: 'kept' })
  const box = await openBox(SAME_USER)
  const deep = `for i in $(seq 30); do mkdir ${'d'.repeat(200)}; cd ${'d'.repeat(200)}; done`
  expect((await run(box, ['bash', '-ec', `mkdir -p shut/$'\\xff\\n'; mkfifo shut/pipe; ${deep}`])).code).toBe(0)
  symlinkSync(kept, `${box.workspace}/link`)
  chmodSync(`${box.workspace}/shut`, 0)
  removeTree(box.workspace)
  expect(existsSync(box.workspace)).toBe(false)
  expect(readFileSync(`${kept}/file`, 'utf8')).toBe('kept')
})
