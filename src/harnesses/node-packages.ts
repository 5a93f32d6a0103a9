// An agent starts in its workspace, where Node and npx find none of the project's packages. So they are found here.
import { existsSync } from 'node:fs'
import { createRequire, isBuiltin } from 'node:module'
import { basename, isAbsolute, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { AgentSettings } from '../contracts/plan.ts'
import { ancestors } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'

const NPX_SWITCH = /^(-y|-q|--(yes|no|no-install|quiet|(prefer-)?offline)?)$/
const PRELOAD = /^(-r|--require|--import|--(?:experimental-)?loader)(?:=(.+))?$/

/** The command with a path in place of `npx NAME`, and of each package that Node is told to preload. */
export function withPackagePaths(command: string[], { folder, network }: AgentSettings): string[] {
  const folders = [...new Set([folder, ...command.slice(1).filter(isAbsolute)].flatMap(ancestors))]
  const [name = '', ...args] = command
  if (basename(name) === 'node') return [name, ...withPreloadPaths(args, folders)]
  if (basename(name) !== 'npx') return command
  const [tool = '', ...rest] = args.slice(args.findIndex((arg) => !NPX_SWITCH.test(arg)))
  const installed = tool && folders.map((at) => join(at, 'node_modules/.bin', tool)).find(existsSync)
  if (installed) return [installed, ...rest]
  if (network.length > 0) return command
  throw new ConfigError(
    `npx would have to download "${tool}": no node_modules/.bin above ${folder} has it. Install it and give its executable's name, or list the registry in "network".`,
  )
}

function withPreloadPaths([arg, ...rest]: string[], folders: string[]): string[] {
  if (arg === undefined) return []
  // What follows the script is the script's.
  if (isAbsolute(arg)) return [arg, ...rest]
  const [, flag, joined] = PRELOAD.exec(arg) ?? []
  const specifier = flag && (joined ?? rest.shift())
  return [...(specifier ? [flag, resolvePreload(flag, specifier, folders)] : [arg]), ...withPreloadPaths(rest, folders)]
}

function resolvePreload(flag: string, specifier: string, folders: string[]): string {
  if (isBuiltin(specifier) || /^(\/|\w+:)/.test(specifier)) return specifier
  const { createJiti }: typeof import('jiti') = createRequire(import.meta.url)('jiti')
  const conditions = ['node', /^--?r/.test(flag) ? 'require' : 'import']
  for (const folder of folders) {
    const url = createJiti(join(folder, 'index.js')).esmResolve(specifier, { conditions, try: true })
    if (url) return fileURLToPath(url)
  }
  throw new ConfigError(`"${specifier}", after ${flag}, is not installed in or above ${folders[0]}`)
}
