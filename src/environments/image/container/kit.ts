import { execFile } from 'node:child_process'
import { copyFile, mkdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import which from 'which'
import { SYSTEM_PATH } from '../../../files/system-path.ts'
import { scratchRoot } from '../../scratch.ts'

export const TOOLS = ['bash', 'unshare', 'setpriv', 'find', 'tar', 'cp', 'chmod', 'chown', 'ln', 'mkdir', 'rm']
/** Where a container's holder has its mounts. */
const MOUNT_POINTS = ['proc', 'dev', 'container', 'merged', 'attempt']

/** Where a program in an image sees the kit, if it needs it. */
export const KIT = '/aec/kit'

/** A few of the host's tools with their libraries. They work in any image, and whatever an agent has done to it. */
export interface Kit {
  /** A root file system of its own, with the tools in `/bin`. */
  folder: string
  /** The command that starts one of the tools in an image. */
  command(tool: string): string[]
}

/** What a dynamically linked program needs in order to start. */
export interface Linkage {
  loader: string
  libraries: string[]
}

const linkages = new Map<string, Promise<Linkage | null>>()
const tools = new Map<string, string>()
let kit: Promise<Kit> | undefined

export function openKit(): Promise<Kit> {
  kit ??= makeKit()
  return kit
}

/** Null for a program that is linked statically. */
export function linkageOf(program: string): Promise<Linkage | null> {
  const linkage = linkages.get(program) ?? askLoader(program)
  linkages.set(program, linkage)
  return linkage
}

/** The path of one of the system's own programs. */
export function systemTool(name: string): string {
  const path = tools.get(name) ?? which.sync(name, { path: [process.env.PATH, ...SYSTEM_PATH].join(':') })
  tools.set(name, path)
  return path
}

/** Lets an image's users read a folder of ours, whatever our umask. */
export async function openToAll(folder: string): Promise<void> {
  await promisify(execFile)(systemTool('chmod'), ['-R', 'a+rX', folder])
}

async function askLoader(program: string): Promise<Linkage | null> {
  const { stdout } = await promisify(execFile)(systemTool('ldd'), [program]).catch(() => ({ stdout: '' }))
  const loader = /^\s*(\/.*) \(0x/m.exec(stdout)?.[1]
  const libraries = [...stdout.matchAll(/ => (\/.*) \(0x/g)].map(([, library]) => library as string)
  return loader ? { loader, libraries } : null
}

async function makeKit(): Promise<Kit> {
  const folder = join(scratchRoot(), 'kit')
  const sources = new Map<string, string>()
  const loaders = new Map<string, string>()
  const add = async (tool: string): Promise<void> => {
    const program = systemTool(tool)
    sources.set(`bin/${tool}`, program)
    const linkage = await linkageOf(program)
    if (!linkage) return
    loaders.set(tool, linkage.loader)
    sources.set(linkage.loader, linkage.loader)
    for (const library of linkage.libraries) sources.set(`lib/${basename(library)}`, library)
  }
  await Promise.all(TOOLS.map(add))
  for (const place of [...MOUNT_POINTS, ...[...sources.keys()].map(dirname)])
    await mkdir(join(folder, place), { recursive: true })
  await Promise.all([...sources].map(([place, source]) => copyFile(source, join(folder, place))))
  await openToAll(folder)
  return {
    folder,
    command(tool) {
      const loader = loaders.get(tool)
      return [...(loader ? [KIT + loader, '--library-path', `${KIT}/lib`] : []), `${KIT}/bin/${tool}`]
    },
  }
}
