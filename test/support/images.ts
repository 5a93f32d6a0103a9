// Base images for tests, made from Debian's packages, so that no registry is needed.
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import type { TestContext } from 'vitest'
import { needs } from './needs.ts'
import { type Project, repository } from './project.ts'

/** BusyBox and musl's loader: no bash and no glibc. */
export const MUSL = 'aec-test/musl'
/** The same with bash. It is 5 MB, so prefer it. */
export const TINY = 'aec-test/tiny'
/** Debian with apt, python3, curl and procps. Each image built on it takes seconds to export. */
export const DEBIAN = 'aec-test/debian'

interface User {
  uid: number
  gid: number
  home: string
}

const me: User = { ...userInfo(), home: userInfo().homedir }

/**
 * Skips a test unless images can be built here, makes the bases if this is their first use, and gives the variables that
 * `aec` needs to build on them. The engine's store and our cache are the tests' own, and are shared by all of them.
 */
export function needsImages(skip: TestContext['skip']): Promise<Record<string, string>> {
  needs(skip, 'bwrap', 'images')
  return prepare(me)
}

/**
 * The same for an ordinary user, who is given the project. Where the tests run as root, AEC_TEST_USER names that user,
 * who must be able to read this repository. `run` starts any program as that user.
 */
export async function asOrdinaryUser(skip: TestContext['skip'], project: Project) {
  needs(skip, 'bwrap', 'images')
  const name = process.env.AEC_TEST_USER
  skip(me.uid === 0 && !name, 'needs AEC_TEST_USER, an ordinary user with a subuid range')
  const user = me.uid === 0 ? userNamed(name) : me
  const env = await prepare(user)
  const run = (program: string, args: string[], more = {}) => {
    if (me.uid === 0) spawnSync('chown', ['-hR', `${user.uid}:${user.gid}`, project.root])
    const options = { ...optionsFor(user, { ...env, NO_COLOR: '1', ...more }), cwd: project.root }
    return execa(program, args, { ...options, stdin: 'ignore', reject: false, all: true })
  }
  const aec = (args: string[], more = {}) =>
    run(process.execPath, [join(repository, 'dist/src/cli/main.js'), ...args], more)
  return { uid: user.uid, env, run, aec }
}

function userNamed(name: string): User {
  const [, , uid, gid, , home] = spawnSync('getent', ['passwd', name], { encoding: 'utf8' }).stdout.split(':')
  if (!home) throw new Error(`AEC_TEST_USER is ${name}, and there is no such user`)
  return { uid: Number(uid), gid: Number(gid), home }
}

function optionsFor({ uid, gid, home }: User, env: Record<string, string>) {
  return { uid, gid, cwd: '/', extendEnv: false, env: { PATH: process.env.PATH, HOME: home, ...env } }
}

const folderOf = (user: User) => join(user.home, '.cache/vitest-aec-tests')
const script = readFileSync(join(repository, 'test/support/base-images.sh'), 'utf8')
const prepared = new Map<number, Promise<Record<string, string>>>()

function prepare(user: User): Promise<Record<string, string>> {
  if (!prepared.has(user.uid)) prepared.set(user.uid, makeBases(user))
  return prepared.get(user.uid)
}

async function makeBases(user: User): Promise<Record<string, string>> {
  const folder = folderOf(user)
  const env = {
    AEC_CACHE_DIR: join(folder, 'cache'),
    AEC_IMAGE_ENGINE: 'podman',
    // It needs no container runtime, so it also works inside a container.
    BUILDAH_ISOLATION: 'chroot',
    CONTAINERS_STORAGE_CONF: join(folder, 'storage.conf'),
    CONTAINERS_REGISTRIES_CONF: join(folder, 'registries.conf'),
  }
  await execa('bash', ['-c', script], optionsFor(user, env))
  return env
}

/** Node's arguments for a program that prints the image of the folder `env`, and then runs `more`. */
export function imageProgram(more = ''): string[] {
  const source = `import { imageOf } from '${repository}/dist/src/environments/image/build/index.js'
  import { readRecipe } from '${repository}/dist/src/environments/image/build/recipe.js'
  const recipe = await readRecipe({ folder: 'env', dockerfile: 'Dockerfile', args: {}, target: null, seconds: 100, withheld: [] })
  console.log(JSON.stringify(await imageOf(recipe, new AbortController().signal)))
  ${more}`
  return ['--input-type=module', '-e', source]
}
