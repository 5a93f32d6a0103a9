import { randomUUID } from 'node:crypto'
import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
} from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { afterEach, expect, test, vi } from 'vitest'
import { cacheFolder, imageObstacle, imageOf } from '../../src/environments/image/build/index.ts'
import { namedRecipe, readRecipe } from '../../src/environments/image/build/recipe.ts'
import { Progress, showProgress } from '../../src/run/progress.ts'
import { asOrdinaryUser, DEBIAN, imageProgram, MUSL, needsImages, TINY } from '../support/images.ts'
import { createProject, type Files, filesBelow } from '../support/project.ts'

const never = new AbortController().signal
afterEach(() => vi.unstubAllEnvs())

const recipeIn = (folder: string, more = {}) =>
  readRecipe({ folder, dockerfile: 'Dockerfile', args: {}, target: null, seconds: 100, withheld: [], ...more })

/** A project with a cache of its own, whose `env` folder is a build's context. */
async function setUp(skip, steps: string, files: Files = {}, engine = 'podman') {
  const project = createProject({ 'env/Dockerfile': `FROM ${TINY}\n${steps}\n`, ...files })
  const env = { ...(await needsImages(skip)), AEC_CACHE_DIR: project.path('cache'), AEC_IMAGE_ENGINE: engine }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  return { project, env, recipe: (more = {}) => recipeIn(project.path('env'), more) }
}

const BUILDER = imageProgram()
const OWNED = 'RUN echo hi > /owned && chown 1234:99 /owned && chmod 4750 /owned'

/** A step that never ends, and whether one of its processes runs. */
function endlessStep() {
  const seconds = String(1e6 + Math.floor(Math.random() * 1e6))
  const isRunning = async () => (await execa('ps', ['-eo', 'args'])).stdout.split('\n').includes(`sleep ${seconds}`)
  return { step: `RUN /bin/env sleep ${seconds}; true`, isRunning }
}

test.for(['podman', 'buildah'])('%s: an image has its files, owners and settings', async (engine, { skip }) => {
  const steps = `ARG WORD\nENV WORD=$WORD EQUATION=a=b\n${OWNED}\nWORKDIR /app\nCOPY . .\nUSER nobody
HEALTHCHECK --interval=2s --retries=7 CMD test -e /ready\nENTRYPOINT ["/bin/env"]\nCMD ["sleep", "1"]`
  const { project, recipe } = await setUp(skip, steps, { 'env/data.txt': 'data' }, engine)
  symlinkSync('/nowhere', project.path('env/link'))
  expect(await imageObstacle()).toBeNull()
  const image = await imageOf(await recipe({ args: { WORD: '--two words' } }), never)
  expect(image).toMatchObject({
    digest: expect.stringMatching(/^sha256:[0-9a-f]{64}$/),
    env: { WORD: '--two words', EQUATION: 'a=b' },
    workdir: '/app',
    user: 'nobody',
    entrypoint: ['/bin/env'],
    cmd: ['sleep', '1'],
    healthCheck: { command: ['/bin/sh', '-c', 'test -e /ready'], interval: 2, timeout: 30, retries: 7 },
  })
  expect(readFileSync(join(image.root, 'app/data.txt'), 'utf8')).toBe('data')
  expect(readlinkSync(join(image.root, 'app/link'))).toBe('/nowhere')
  const { mode, uid } = lstatSync(join(image.root, 'owned'))
  expect([mode & 0o7777, uid === process.getuid()]).toEqual([0o4750, false])
  expect(statSync(cacheFolder()).mode & 0o777).toBe(0o700)
})

test.for(['podman', 'buildah'])(
  "%s: an ordinary user's image has that user's subordinate ids",
  async (engine, { skip }) => {
    const project = createProject({ 'env/Dockerfile': `FROM ${MUSL}\n${OWNED}\n` })
    const user = await asOrdinaryUser(skip, project)
    const built = await user.run(process.execPath, BUILDER, {
      AEC_IMAGE_ENGINE: engine,
      AEC_CACHE_DIR: project.path('cache'),
    })
    expect(built.exitCode, built.all).toBe(0)
    const { root } = JSON.parse(built.stdout)
    expect(lstatSync(join(root, 'bin/busybox')).uid).toBe(user.uid)
    const { mode, uid, gid } = lstatSync(join(root, 'owned'))
    expect([mode & 0o7777, uid > 65_535, gid > 65_535]).toEqual([0o4750, true, true])
  },
)

test('a name and a Dockerfile that give one image share its root', async ({ skip }) => {
  const { recipe } = await setUp(skip, '')
  const [named, built] = await Promise.all([imageOf(namedRecipe(TINY, 100), never), imageOf(await recipe(), never)])
  expect(built).toEqual(named)
  expect(readdirSync(join(cacheFolder(), 'images'))).toHaveLength(1)
})

test("Debian's base has Python", async ({ skip }) => {
  for (const [name, value] of Object.entries(await needsImages(skip))) vi.stubEnv(name, value)
  const { root } = await imageOf(namedRecipe(DEBIAN, 100), never)
  expect(existsSync(join(root, 'usr/bin/python3'))).toBe(true)
})

test('runs side by side build once, and a later one starts no engine', async ({ skip }) => {
  const { project } = await setUp(skip, `RUN echo ${randomUUID()} && head -c 9 /dev/urandom > /random`)
  const build = (env = {}) => execa(process.execPath, BUILDER, { cwd: project.root, env })
  const [first, second] = await Promise.all([build(), build()])
  expect(second.stdout).toBe(first.stdout)
  expect((await build({ AEC_IMAGE_ENGINE: 'none' })).stdout).toBe(first.stdout)
})

test('a failure names its step and its log, and is not tried again', async ({ skip }) => {
  const { recipe } = await setUp(skip, 'RUN true\nRUN echo no such $((6 * 7)) >&2; exit 3\nRUN true')
  const fail = async () => imageOf(await recipe(), never).catch((error) => error)
  const error = await fail()
  expect(error.code).toBe('image_failed')
  expect(error.message).toMatch(/Dockerfile failed at step 3 of 4 \(RUN echo no such.*no such 42/)
  expect(readFileSync(/The log is (\S+)\. /.exec(error.message)[1], 'utf8')).toContain('no such 42')
  expect(await fail()).toBe(error)
})

test('a name that cannot be pulled fails, and is never an option', async ({ skip }) => {
  await setUp(skip, '')
  for (const name of ['aec-test/absent', '--help'])
    await expect(imageOf(namedRecipe(name, 100), never)).rejects.toThrow(`pulling ${name} failed`)
})

test('a build ends at its time limit', async ({ skip }) => {
  const { step, isRunning } = endlessStep()
  const { recipe } = await setUp(skip, step)
  await expect(imageOf(await recipe({ seconds: 2 }), never)).rejects.toThrow('passed its limit of 2 s')
  await expect.poll(isRunning).toBe(false)
})

test('a build goes on while anyone waits, and can be asked for again after all have left', async ({ skip }) => {
  const { step, isRunning } = endlessStep()
  const recipe = await (await setUp(skip, step)).recipe()
  for (const _ of ['first', 'again']) {
    const [one, two] = [new AbortController(), new AbortController()]
    const [first, second] = [imageOf(recipe, one.signal), imageOf(recipe, two.signal)]
    one.abort(new Error('one left'))
    await expect(first).rejects.toThrow('one left')
    await expect.poll(isRunning).toBe(true)
    two.abort(new Error('two left'))
    await expect(second).rejects.toThrow('two left')
    await expect.poll(isRunning).toBe(false)
  }
})

test.for(['podman', 'buildah'])(
  '%s: a kill leaves no build running, no mount and no image',
  async (engine, { skip }) => {
    const { step, isRunning } = endlessStep()
    const marker = randomUUID()
    const { project } = await setUp(skip, step.replace('RUN', `RUN touch /${marker};`), {}, engine)
    const isMounted = () =>
      readFileSync('/proc/mounts', 'utf8')
        .split('\n')
        .some((line) => line.startsWith('overlay ') && existsSync(join(line.split(' ')[1], marker)))
    const builder = execa(process.execPath, BUILDER, { cwd: project.root, reject: false })
    await expect.poll(isRunning).toBe(true)
    // An ordinary user's engine has mounts of its own.
    expect(isMounted()).toBe(process.getuid() === 0)
    builder.kill('SIGKILL')
    await expect.poll(isRunning).toBe(false)
    await expect.poll(isMounted).toBe(false)
    expect(filesBelow(project.path('cache/images'))).toEqual([])
  },
)

test("the control's whole image is without a treatment's text", async ({ skip }) => {
  const skill = '---\nname: one\n---\nUse the zebra method.\n'
  const { project, recipe } = await setUp(skip, 'COPY skills /a\nCOPY skills/one /b\nCOPY . /c', {
    'env/skills/one/SKILL.md': skill,
    'env/skills/one/scripts/zebra.py': '# zebra method\n',
    'env/vendor/copy/SKILL.md': skill,
    'env/hint.md': 'zebra method',
    'env/data.txt': 'okapi method',
  })
  const withheld = [project.path('env/skills/one'), project.path('env/hint.md')]
  const search = async (text: string, more) =>
    (await execa('grep', ['-rl', text, '.'], { cwd: (await imageOf(await recipe(more), never)).root, reject: false }))
      .stdout
  expect(await search('zebra method', { withheld })).toBe('')
  expect(await search('okapi method', { withheld })).toBe('./c/data.txt')
  expect(await search('zebra method', {})).toContain('./b/SKILL.md')
})

test('a digest covers what a build can see, and is the same in every checkout', async () => {
  const files = {
    Dockerfile: 'FROM x\n',
    '.dockerignore': '*.log\n',
    'a.txt': 'a\n',
    'a.log': '1',
    'skills/s/SKILL.md': 's',
  }
  const read = async (changed: Files = {}, more = {}, mode = 0o644) => {
    const project = createProject(
      Object.fromEntries(Object.entries({ ...files, ...changed }).map(([name, text]) => [`env/${name}`, text])),
    )
    chmodSync(project.path('env/a.txt'), mode)
    const withheld = readdirSync(project.path('env/skills')).map((name) => project.path('env/skills', name))
    return recipeIn(project.path('env'), { withheld, ...more })
  }
  const { digest, key } = await read()
  expect(await read({ 'a.log': '2', 'skills/s/SKILL.md': 'new' }, { seconds: 1 })).toMatchObject({ digest, key })
  const saved = (Dockerfile, script) => read({ Dockerfile, 'start.sh': script, '.dockerignore': 'Dockerfile' })
  expect((await saved('\ufeffFROM x\r\n', 'true\r\n')).key).toBe((await saved('FROM x\n', 'true\n')).key)
  for (const checkout of [
    await read({ 'a.txt': 'a\r\n' }),
    await read({}, {}, 0o600),
    await read({ 'skills/t/SKILL.md': 't' }),
  ])
    expect([checkout.digest === digest, checkout.key === key]).toEqual([true, false])
  const others = [
    read({ Dockerfile: 'FROM y\n' }),
    read({ 'a.txt': 'b\n' }),
    read({}, {}, 0o755),
    read({}, { args: { A: '1' } }),
    read({}, { target: 't' }),
  ]
  for (const other of await Promise.all(others))
    expect([other.digest === digest, other.key === key]).toEqual([false, false])
})

test('progress has a bar on a terminal, and a plain line for each phase elsewhere', async ({ skip }) => {
  const { recipe } = await setUp(skip, `RUN echo ${randomUUID()}; sleep 1`)
  const [terminal, plain] = [[], []]
  const stops = [terminal, plain].map((lines) =>
    showProgress(new Progress({ total: 0 }), { write: (text) => lines.push(text) }, lines === terminal),
  )
  await imageOf(await recipe(), never)
  for (const stop of stops) stop()
  expect(terminal.join('')).toContain('building image env [######------] 2/2 RUN echo')
  expect(plain.filter((line) => !line.includes('done'))).toEqual([
    'aec: building image env\n',
    'aec: exporting image env\n',
    'aec: image env is ready\n',
  ])
})
