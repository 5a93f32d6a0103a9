import { existsSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { list } from '../../files/paths.ts'
import { isBroad, SYSTEM_FOLDERS } from '../places.ts'

/** True for the prefix of a virtual environment, a conda environment, or a Node or Python of its own. */
export function isRuntime(prefix: string, projects: string[]): boolean {
  const marks = ['pyvenv.cfg', 'conda-meta', 'include/node', ...pythons(prefix).map((lib) => `${lib}/os.py`)]
  return (
    marks.some((mark) => existsSync(join(prefix, mark))) && basename(prefix) !== '.local' && !isBroad(prefix, projects)
  )
}

/** The sources of the Python packages that are installed as editable in the prefix of this program. */
export function editableSourcesOf(program: string, projects: string[]): string[] {
  const prefix = dirname(dirname(program))
  if (basename(dirname(program)) !== 'bin' || SYSTEM_FOLDERS.includes(prefix)) return []
  return editablePackages(prefix, projects).filter(
    (source) => existsSync(source) && !/\/(site|dist)-packages/.test(source),
  )
}

/** What belongs to the prefix in whose `bin` a program lies, and the base interpreter of a virtual environment. */
export function runtimeOf(program: string, projects: string[]): { readable: string[]; starts: string[] } {
  const prefix = dirname(dirname(program))
  if (basename(dirname(program)) !== 'bin' || prefix === '/' || SYSTEM_FOLDERS.includes(prefix)) {
    return { readable: [], starts: [] }
  }
  if (!isRuntime(prefix, projects)) {
    // Beside `bin` a tool keeps its libraries, but also its credentials, as in ~/.cargo.
    const parts = basename(prefix) === '.local' ? ['lib'] : ['lib', 'lib64', 'libexec', 'share']
    return {
      readable: isBroad(prefix, projects) ? [] : parts.map((part) => join(prefix, part)).filter(existsSync),
      starts: [],
    }
  }
  const settings = join(prefix, 'pyvenv.cfg')
  const base = existsSync(settings) ? /^home *= *(.+)$/m.exec(readFileSync(settings, 'utf8'))?.[1] : undefined
  return {
    readable: [prefix, ...editablePackages(prefix, projects)],
    starts: base ? [join(base.trim(), 'python3')] : [],
  }
}

function pythons(prefix: string): string[] {
  return list(join(prefix, 'lib')).flatMap(({ name }) => (/^python\d\.\d+t?$/.test(name) ? `lib/${name}` : []))
}

/** The sources that `pip install -e` points at. Of a whole project, only its Python packages. */
function editablePackages(prefix: string, projects: string[]): string[] {
  const sources = pythons(prefix).flatMap((lib) => {
    const site = join(prefix, lib, 'site-packages')
    return list(site).flatMap((entry) => {
      if (!entry.isFile() || !/\.pth$|^__editable__.*\.py$/.test(entry.name)) return []
      const text = readFileSync(join(site, entry.name), 'utf8')
      return text.match(entry.name.endsWith('.pth') ? /^\/.+$/gm : /(?<=': ')\/[^']+/g) ?? []
    })
  })
  return sources.flatMap((source) => {
    if (!isBroad(source, projects)) return source
    return list(source).flatMap(({ name }) => (existsSync(join(source, name, '__init__.py')) ? join(source, name) : []))
  })
}
