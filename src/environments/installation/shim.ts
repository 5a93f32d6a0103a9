import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { ancestors } from '../../files/paths.ts'

const targets = new Map<string, string>()

/** The program that a shim of pyenv, asdf, mise or their kin would run here. Any other path comes back as it is. */
export function behindShim(program: string): string {
  if (basename(dirname(program)) !== 'shims') return program
  const root = dirname(dirname(program))
  const target = targets.get(program) ?? readPyenv(root, basename(program)) ?? askManager(root, program)
  targets.set(program, target)
  return target
}

/** Asking pyenv takes a tenth of a second, so the usual case is read from its files. */
function readPyenv(root: string, name: string): string | undefined {
  if (!basename(root).includes('pyenv')) return undefined
  const files = [...ancestors(process.cwd()).map((folder) => join(folder, '.python-version')), join(root, 'version')]
  const file = files.find(existsSync)
  const [version] = (process.env.PYENV_VERSION || (file ? readFileSync(file, 'utf8') : '')).trim().split(/[\s:]/)
  return [join(root, 'versions', version ?? '', 'bin', name)].find(existsSync)
}

function askManager(root: string, program: string): string {
  const manager = basename(root).replace(/^\./, '')
  const env = { ...process.env, PATH: `${root}/bin:${process.env.PATH}` }
  try {
    return String(execFileSync(manager, ['which', basename(program)], { env, stdio: 'pipe', timeout: 10_000 })).trim()
  } catch {
    return program
  }
}
