import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { CONFIG_NAMES } from '../config/project.ts'
import { isMaterial } from '../config/suite-files.ts'
import { ancestors, look } from '../files/paths.ts'
import { walk } from '../files/walk.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { ownPath } from '../input/own-package.ts'
import { findVitestConfig, PLUGIN_ADVICE, usesPlugin } from './vitest-config.ts'

const VITEST_CONFIG = "import { aec } from 'vitest-aec/plugin'\n\nexport default { plugins: [aec()] }\n"
const WORKFLOW = '.github/workflows/aec.yml'
const INSTALLS = {
  'pnpm-lock.yaml': 'npm install --global pnpm && pnpm install --frozen-lockfile',
  'yarn.lock': 'corepack enable && yarn install --frozen-lockfile',
}

export interface Scaffold {
  written: string[]
  /** Files that were there already. */
  kept: string[]
  next: string[]
}

export function scaffoldProject(): Scaffold {
  const { 'aec.config.ts': _, ...project } = template('project', '')
  const vitestConfig = findVitestConfig('.')
  const above = ancestors(process.cwd())
  const inRepository = above.slice(
    0,
    Math.max(
      0,
      above.findIndex((folder) => existsSync(join(folder, '.git'))),
    ) + 1,
  )
  // A task of that name may be the user's own, and must not get our solution or data.
  const task = Object.entries(template('task', 'tasks/example/')).filter(
    ([file]) => existsSync(file) || !existsSync('tasks/example'),
  )
  const files = write({
    ...configs(),
    ...project,
    ...Object.fromEntries(task),
    [WORKFLOW]: workflow(inRepository),
  })
  const next =
    vitestConfig && !usesPlugin(vitestConfig)
      ? [
          `In ${vitestConfig}, ${PLUGIN_ADVICE} That also keeps agents' files out of your own tests.`,
          'Run it: npx vitest --project aec, or with no plugin: npx aec run',
        ]
      : ['Run it: npx vitest --project aec']
  const gating =
    inRepository.length > 1
      ? `To gate pull requests, move ${WORKFLOW} to ${inRepository.at(-1)}, where GitHub looks, and give its steps a "working-directory".`
      : 'Commit the files, and pull requests are gated.'
  return { ...files, next: [...next, 'Read the results: npx aec view', gating] }
}

/** A project around a suite of the user's own material. */
export function scaffoldAround({ files, next }: { files: Record<string, string | Buffer>; next: string[] }): Scaffold {
  return { ...write({ ...configs(), ...files }), next }
}

export function scaffoldTask(name: string): Scaffold {
  const folder = `tasks/${name.replace(/^(\.\/)?tasks\/|\/$/g, '')}`
  refuseUnless(
    /^([\p{L}\p{N}_][\p{L}\p{N}_. -]*(\/|$))+$/u.test(folder),
    folder,
    'letters, digits and "_.-", with "/" between folders',
  )
  if (isMaterial(resolve(folder), process.cwd()))
    throw new ConfigError(`${folder} would lie inside another task, where no suite finds it. Choose another name.`)
  return {
    ...write(template('task', `${folder}/`)),
    next: [`Make it yours, then check it: npx aec check ${JSON.stringify(folder)}`],
  }
}

export function scaffoldWorld(name: string): Scaffold {
  const file = `worlds/${name}.ts`
  refuseUnless(/^[a-z0-9]+([-_][a-z0-9]+)*$/.test(name), file, 'lower-case letters, digits and "-"')
  const source = readFileSync(ownPath('assets/templates/world.ts'), 'utf8').replace('NAME', name)
  return {
    ...write({ [file]: source }),
    next: [`Play it: npx aec world play ./${file}`, `Check it: npx aec check ./${file} --seeds 20`],
  }
}

function configs(): Record<string, string> {
  return {
    [CONFIG_NAMES.find(existsSync) ?? 'aec.config.ts']: template('project', '')['aec.config.ts'] ?? '',
    [findVitestConfig('.') ?? (isModulePackage() ? 'vitest.config.ts' : 'vitest.config.mts')]: VITEST_CONFIG,
  }
}

function refuseUnless(isSound: boolean, path: string, expected: string): void {
  if (!isSound) throw new ConfigError(`cannot write ${path}: a name has only ${expected}`)
  if (existsSync(path)) throw new ConfigError(`${path} exists already. Choose another name.`)
}

function template(name: string, prefix: string): Record<string, string> {
  const files = [...walk(ownPath('assets/templates', name))].filter(({ dirent }) => dirent.isFile())
  return Object.fromEntries(files.map(({ path, file }) => [prefix + path, readFileSync(file, 'utf8')]))
}

/** Vite warns of `import` in a `.ts` config anywhere else. */
function isModulePackage(): boolean {
  return existsSync('package.json') && /"type"\s*:\s*"module"/.test(readFileSync('package.json', 'utf8'))
}

/** It installs with the package manager whose lock file is in one of these folders. */
function workflow(folders: string[]): string {
  const text = readFileSync(ownPath('assets/github/aec.yml'), 'utf8')
  const [, install] =
    Object.entries(INSTALLS).find(([lock]) => folders.some((folder) => existsSync(join(folder, lock)))) ?? []
  return install ? text.replace(/ +cache: npm\n/, '').replace('npm ci', install) : text
}

function write(files: Record<string, string | Buffer>): Pick<Scaffold, 'written' | 'kept'> {
  const kept = Object.keys(files).filter((file) => look(file, lstatSync))
  const fresh = Object.entries(files).filter(([file]) => !kept.includes(file))
  for (const [file, text] of fresh) {
    try {
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(file, text, { flag: 'wx', mode: String(text).startsWith('#!') ? 0o755 : 0o644 })
    } catch (error) {
      throw new ConfigError({ file, message: `cannot be written: ${messageOf(error)}` })
    }
  }
  return { written: fresh.map(([file]) => file), kept }
}
