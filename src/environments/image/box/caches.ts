import { chmodSync, existsSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs'
import { rename } from 'node:fs/promises'
import { join } from 'node:path'
import type { Image } from '../../../contracts/image.ts'
import { SCORER_FOLDER } from '../../places.ts'
import { cachePart } from '../build/cache.ts'
import type { Container } from '../container/container.ts'
import { systemTool } from '../container/kit.ts'
import type { Setting } from '../container/program.ts'
import { quote } from '../container/quote.ts'

const AT = `${SCORER_FOLDER}/cache`
const APT = `Dir::Cache::archives "${AT}/apt";\nBinary::apt::APT::Keep-Downloaded-Packages "true";\n`
/** Each variable, with its value and the folder below HOME that it replaces. */
const VARIABLES: Record<string, [value: string, usual?: string]> = {
  UV_CACHE_DIR: [`${AT}/uv`, '.cache/uv'],
  UV_PYTHON_CACHE_DIR: [`${AT}/uv-python`],
  UV_LINK_MODE: ['copy'],
  PIP_CACHE_DIR: [`${AT}/pip`, '.cache/pip'],
  npm_config_cache: [`${AT}/npm`, '.npm'],
  APT_CONFIG: [`${AT}/apt.conf`],
}

/** What a verifier has downloaded. It is written once, by a run on the untouched image. */
export interface Caches {
  folder: string
  isBeingWarmed: boolean
}

const warmed = new Map<string, Promise<boolean>>()

/** The caches of one verifier in one image. `warm` fills a new folder, and calls `keep` if its downloads went well. */
export async function warmCaches(
  { digest }: Image,
  verifier: string,
  warm: (caches: Caches, keep: () => Promise<void>) => Promise<void>,
): Promise<Caches | null> {
  const parent = join(await cachePart('verifier-caches'), digest.replace('sha256:', ''))
  const folder = join(parent, verifier)
  const fill = async (): Promise<boolean> => {
    mkdirSync(parent, { recursive: true })
    const draft = mkdtempSync(`${folder}-`)
    chmodSync(draft, 0o777)
    mkdirSync(join(draft, 'apt'))
    writeFileSync(join(draft, 'apt.conf'), APT)
    // The rename fails if another run was quicker.
    await warm({ folder: draft, isBeingWarmed: true }, () => rename(draft, folder).catch(() => {}))
    return existsSync(folder)
  }
  const isWarm = warmed.get(folder) ?? (existsSync(folder) ? Promise.resolve(true) : fill())
  warmed.set(folder, isWarm)
  isWarm.catch(() => warmed.delete(folder))
  return (await isWarm) ? { folder, isBeingWarmed: false } : null
}

/** Gives one scorer's box the caches, on an overlay of its own, so that no trial changes them. */
export function mountCaches({ folder, isBeingWarmed }: Caches, scratch: string): Pick<Setting, 'args' | 'through'> {
  if (isBeingWarmed) return { args: ['--bind', folder, AT] }
  const own = mkdtempSync(join(scratch, 'cache-'))
  for (const name of ['upper', 'work', 'merged']) mkdirSync(join(own, name))
  chmodSync(join(own, 'upper'), 0o777)
  symlinkSync(folder, join(own, 'lower'))
  const options = 'lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile'
  const mount = `cd ${quote(own)} && ${quote(systemTool('mount'))} -t overlay -o ${options} aec merged && exec "$@"`
  return {
    args: ['--bind', join(own, 'merged'), AT],
    through: [systemTool('unshare'), '--mount', '/bin/sh', '-c', mount, 'sh'],
  }
}

/** A cache that the image has filled itself stays in use. */
export function cacheVariables({ layers }: Container, home: string): Record<string, string> {
  const isFilled = (usual?: string): boolean => Boolean(usual && layers.find(layers.resolve(join(home, usual)))[0])
  return Object.fromEntries(
    Object.entries(VARIABLES).flatMap(([name, [value, usual]]) => (isFilled(usual) ? [] : [[name, value]])),
  )
}
