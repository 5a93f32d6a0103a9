import { readFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { isWithin, look } from '../../files/paths.ts'
import { importsIn } from '../../input/imports.ts'

const MAX_SOURCE_BYTES = 4 * 1024 * 1024
const JS_ENDINGS = ['', '.ts', '.tsx', '.mts', '.js', '.mjs', '.cjs', '.json', '/index.ts', '/index.js']
const RELATIVE = /^(\.\.?(?:\/.*)?)$/
const PACKAGE_NAME = /^((?:@[\w.-]+\/)?\w[\w.-]*)(?:\/|$)/
const PYTHON_IMPORT = /^[ \t]*(?:from +([\w.]+) +import +(?:\(([^)]{0,2000})\)|([\w, *]+))|import +([\w., ]+))/gm
/** A byte-order mark, a comment, or the backslash that joins two lines. */
const PYTHON_FILLER = /^\uFEFF|#.*|\\\r?\n/g
const SHELL_IMPORT = /^[ \t]*(?:source|\.) +[^\n]*?\/([\w.-]+\.(?:ba)?sh)\b/gm
const FILE_NAME = /['"`/]([\w./-]{1,200}\.(?:md|txt|ya?ml|toml|j2|[cm]?[jt]s|py|sh))['"`]/g

export function isSource(file: string): boolean {
  return /\.([cm]?[jt]sx?|py|(ba)?sh|rb|pl)$/.test(file)
}

/**
 * A script and the local files that it imports, at any depth, found by pattern and not by running it.
 * Prompts, settings and scripts that it names count too, if they lie in the folder `home`.
 */
export function importedFiles(script: string, interpreter: string, home?: string): string[] {
  const files = new Set([script])
  // Our own programs lie there, once this package is installed.
  const isInstalled = script.includes('/node_modules/')
  for (const file of files) {
    const isCode = file === script || isSource(file)
    if (!isCode || (look(file)?.size ?? 0) > MAX_SOURCE_BYTES) continue
    const text = readFileSync(file, 'utf8')
    const folder = dirname(file)
    const language = isSource(file) ? file : interpreter
    const named = home ? captures(text, FILE_NAME).map((name) => join(folder, name)) : []
    const imported = /(\.py|python[\d.]*)$/.test(language)
      ? pythonImports(text, folder, dirname(script))
      : /sh$/.test(language)
        ? captures(text, SHELL_IMPORT).map((name) => join(folder, name))
        : jsImports(text, RELATIVE).flatMap((specifier) => resolveJs(resolve(folder, specifier)) ?? [])
    for (const path of [...imported, ...named.filter((path) => home && isWithin(path, home))]) {
      if (isFile(path) && (isInstalled || !path.includes('/node_modules/'))) files.add(path)
    }
  }
  return [...files]
}

/** The names of the packages that a JavaScript or TypeScript file imports. */
export function importedPackages(file: string): string[] {
  const isRead = /\.[cm]?[jt]sx?$/.test(file) && (look(file)?.size ?? Infinity) <= MAX_SOURCE_BYTES
  return isRead ? [...new Set(jsImports(readFileSync(file, 'utf8'), PACKAGE_NAME))] : []
}

function jsImports(text: string, part: RegExp): string[] {
  return importsIn(text).flatMap(({ specifier }) => part.exec(specifier)?.[1] ?? [])
}

function resolveJs(path: string): string | undefined {
  const typescript = [path.replace(/\.([cm]?)js(x?)$/, '.$1ts$2'), path.replace(/\.js$/, '.tsx')]
  return [...JS_ENDINGS.map((ending) => path + ending), ...typescript].find(isFile)
}

function pythonImports(text: string, folder: string, top: string): string[] {
  const names = (group = ''): string[] => group.split(',').map((name) => name.trim().split(/\s/)[0] ?? '')
  const modules = [...text.replace(PYTHON_FILLER, ' ').matchAll(PYTHON_IMPORT)].flatMap(
    ([, from, wrapped, members, plain]) =>
      from ? names(wrapped ?? members).map((name) => `${from}${from.endsWith('.') ? '' : '.'}${name}`) : names(plain),
  )
  return modules.flatMap((module) => {
    const dots = module.search(/[^.]|$/)
    const base = dots > 0 ? resolve(folder, '../'.repeat(dots - 1)) : top
    const parts = module.slice(dots).split('.')
    return parts.flatMap((_, index) => {
      const path = join(base, ...parts.slice(0, index + 1))
      return [`${path}.py`, `${path}/__init__.py`]
    })
  })
}

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, capture = '']) => capture)
}

function isFile(path: string): boolean {
  return look(path)?.isFile() ?? false
}
