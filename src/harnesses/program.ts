import { constants, existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, dirname, isAbsolute, join } from 'node:path'
import which from 'which'
import type { Installation } from '../contracts/harness.ts'
import type { JsonObject } from '../contracts/json.ts'
import type { AgentSettings } from '../contracts/plan.ts'
import { installationOf } from '../environments/index.ts'
import { allows, ancestors, look } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { parseObject } from '../input/json.ts'
import { withPackagePaths } from './node-packages.ts'

/** Their builds differ from machine to machine, and are no part of the agent. */
const INTERPRETER = /^(node|python[\d.]*|bash|sh|env|perl|ruby|npx|true|false|cat|echo|sleep)$/

/** Finds an agent's `command`, or else the harness's usual one, and the files that it names. */
export function findProgram(agent: AgentSettings, ...usual: string[]): Installation {
  const [name, ...args] = withPackagePaths(agent.command ?? usual, agent)
  if (name === undefined) throw new ConfigError(`the "${agent.harness}" harness needs a "command"`)
  const executable = isAbsolute(name) ? runnable(name) : which.sync(name, { nothrow: true })
  if (!executable) throw new ConfigError(`the executable "${name}" is not on PATH. ${hintFor(name)}`)
  const named = args.filter(isAbsolute).flatMap((arg) => scriptAt(arg, executable) ?? [])
  return {
    command: [executable, ...args],
    version: null,
    programs: [executable, ...named],
    files: INTERPRETER.test(name) || executable === process.execPath ? named : [executable, ...named],
  }
}

/** The npm package that one of these programs belongs to, if its manifest matches. A launcher script is seen through. */
export function findPackage(
  programs: string[],
  matches: (manifest: JsonObject) => boolean,
): { folder: string; manifest: JsonObject } | null {
  const files = programs.flatMap((program) => [realpathSync(program), ...installationOf(program).files])
  for (const folder of new Set(files.flatMap((file) => ancestors(dirname(file))))) {
    const file = join(folder, 'package.json')
    const manifest = existsSync(file) ? parseObject(readFileSync(file, 'utf8')) : null
    if (manifest && matches(manifest)) return { folder, manifest }
  }
  return null
}

/** A file, or the script that an interpreter runs when it is given a folder. */
function scriptAt(path: string, executable: string): string | undefined {
  if (!look(path)?.isDirectory()) return look(path)?.isFile() ? path : undefined
  if (basename(executable).startsWith('python')) return [join(path, '__main__.py')].find(existsSync)
  try {
    return basename(executable) === 'node' ? createRequire(import.meta.url).resolve(path) : undefined
  } catch {
    return undefined
  }
}

function hintFor(missing: string): string {
  if (missing.includes('/')) return 'Start a path with "./".'
  if (/\s/.test(missing)) return 'Give each argument its own list item.'
  return 'Install it, or give its path in "command".'
}

function runnable(file: string): string {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new ConfigError(`the executable ${file} does not exist`)
  if (!allows(file, constants.X_OK)) {
    throw new ConfigError(`${file} is not executable. Run "chmod +x" on it, or put its interpreter first in "command".`)
  }
  return file
}
