import { copyFile, mkdir, readFile, symlink, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { list, look, trace } from '../../../files/paths.ts'
import { behindShim } from '../../installation/shim.ts'
import { HELPERS } from '../../linux/listener.ts'
import { scratchRoot } from '../../scratch.ts'
import { type Linkage, linkageOf, openToAll, systemTool } from '../container/kit.ts'
import { quote } from '../container/quote.ts'

/** The host's files lie below this, at their own paths. Nothing is mounted where a program could have put a link. */
export const HOST = '/aec/host'
const STARTERS = '/aec/bin'
/** A copy of the host's loader. A process that was started through it can be told by its `/proc/PID/exe`. */
export const MARKED_LOADER = `${STARTERS}/loader`

let serial = 0

/** Scripts that start the host's binaries with the host's loader and libraries, whatever an image has. */
export interface Starters {
  /** As the image has them, by their binaries. One that is linked statically needs none. */
  scripts: Map<string, string>
  /** The host files and folders that they need beside the binaries. */
  needs: string[]
  /** Bubblewrap's arguments that mount the scripts. */
  args: string[]
  /** Folders for the end of PATH. */
  path: string[]
  /** The links with which the host's loader works at its own path. */
  loaderLinks: Record<string, string>
}

export async function makeStarters(binaries: string[]): Promise<Starters> {
  const folder = join(scratchRoot(), `starters${serial++}`)
  const starters: Starters = { scripts: new Map(), needs: [], args: [], path: [], loaderLinks: {} }
  const write = async (path: string, text: string): Promise<string> => {
    await mkdir(dirname(join(folder, path)), { recursive: true })
    await writeFile(join(folder, path), text, { mode: 0o755 })
    return join(STARTERS, path)
  }
  /** An agent's children ask for `env node`, and its shell tool for bash. The image's own come first. */
  const offer = async (binary: string): Promise<void> => {
    const linkage = await linkageOf(binary)
    if (!linkage) return
    const script = await write(`path/${basename(binary)}`, scriptOf(binary, linkage, realInside(linkage.loader)))
    starters.path = [dirname(script)]
    starters.needs.push(trace(binary).real, ...libraryFolders(linkage))
  }
  for (const [index, binary] of binaries.entries()) {
    const linkage = await linkageOf(binary)
    if (!linkage) continue
    const { loader } = linkage
    const name = basename(binary)
    const own = `"\${AEC_LOADER:-${realInside(loader)}}"`
    starters.scripts.set(binary, await write(`${index}/bin/${name}`, scriptOf(binary, linkage, own)))
    await copyFile(loader, join(folder, basename(MARKED_LOADER)))
    const libraries = libraryFolders(linkage)
    starters.needs.push(...libraries)
    starters.args = ['--ro-bind', folder, STARTERS]
    starters.loaderLinks = { [loader]: realInside(loader), [libraries.at(-1) as string]: HOST + libraries.at(-1) }
    if (name === 'node') await Promise.all([binary, systemTool('bash')].map(offer))
    if (name.startsWith('python')) starters.needs.push(...(await furnishPython(binary, join(folder, String(index)))))
  }
  if (starters.scripts.size > 0) await openToAll(folder)
  return { ...starters, needs: [...new Set(starters.needs)] }
}

export function realInside(path: string): string {
  return HOST + trace(behindShim(path)).real
}

/** The binary takes the script for itself, and so starts its children through it. */
function scriptOf(binary: string, linkage: Linkage, loader: string): string {
  const libraries = libraryFolders(linkage).map((folder) => HOST + folder)
  const preload = basename(binary) === 'node' ? ['--require', `${HELPERS}/exec-path.cjs`] : []
  return `#!/bin/sh\nexec ${loader} --argv0 "$0" --library-path ${quote(libraries.join(':'), realInside(binary), ...preload)} "$@"\n`
}

/** The loader's own comes last. */
function libraryFolders({ loader, libraries }: Linkage): string[] {
  const folderOf = (file: string): string => dirname(trace(file).real)
  return [...new Set(libraries.map(folderOf))].filter((folder) => folder !== folderOf(loader)).concat(folderOf(loader))
}

/**
 * Makes the folder above a Python's script a virtual environment, through which it finds its packages and its standard
 * library. Gives the folders of those, since a Python of the system has no prefix of its own to be granted.
 */
async function furnishPython(python: string, folder: string): Promise<string[]> {
  const prefix = dirname(dirname(python))
  const home = dirname(trace(python).real)
  const isVirtual = look(join(prefix, 'pyvenv.cfg')) !== undefined
  const own = isVirtual ? await readFile(join(prefix, 'pyvenv.cfg'), 'utf8') : 'include-system-site-packages = true\n'
  await writeFile(
    join(folder, 'pyvenv.cfg'),
    `home = ${HOST}${home}\n${own.replace(/^(home|executable) *=.*\n/gm, '')}`,
  )
  if (isVirtual) await symlink(realInside(join(prefix, 'lib')), join(folder, 'lib'))
  return ['../lib', '../lib64', '../local/lib'].flatMap((place) =>
    list(join(home, place)).flatMap(({ name }) => (name.startsWith('python3') ? join(home, place, name) : [])),
  )
}
