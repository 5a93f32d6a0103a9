import { readFileSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { ConfigError, messageOf } from './errors.ts'
import { findImports } from './imports.ts'
import { ownPath } from './own-package.ts'

const MAX_TEXT_BYTES = 8 * 1024 * 1024

/** The text of a file that a user wrote, without its byte-order mark and with LF line ends. */
export function readUserText(file: string, maxBytes: number = MAX_TEXT_BYTES): string {
  const stats = statSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile()) throw new ConfigError({ file, message: stats ? 'is not a file' : 'no such file' })
  if (stats.size > maxBytes)
    throw new ConfigError({ file, message: `has ${stats.size} bytes; the limit is ${maxBytes}` })
  const bytes = readFileSync(file)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n')
  } catch {
    throw new ConfigError({ file, message: 'is not UTF-8 text. Save it as UTF-8.' })
  }
}

/**
 * The default export of a user's TypeScript or JavaScript file, read afresh, with the local files that it imports and
 * the packages that those import, as `name@version`.
 */
export async function importUserModule(file: string): Promise<{ value: unknown; files: string[]; packages: string[] }> {
  const { createJiti } = await import('jiti')
  const files = new Set([file])
  const { transform } = createJiti(import.meta.url)
  const jiti = createJiti(import.meta.url, {
    moduleCache: false,
    fsCache: false,
    alias: { 'vitest-aec': ownPath('dist/src/index.js') },
    transform: (options) => {
      if (options.filename && !options.filename.includes('/node_modules/')) files.add(options.filename)
      return { code: transform(options) }
    },
  })
  try {
    const { local, packages } = findImports(file, jiti)
    const cache = {}
    // Forced, because Node would otherwise load a JavaScript file itself and keep its first version for ever.
    const evaluate = (filename: string): unknown =>
      jiti.evalModule(readUserText(filename), { filename, cache, async: true, forceTranspile: true })
    for (const [imported, isStatic] of local) {
      files.add(imported)
      delete createRequire(file).cache[imported]
      if (isStatic && /\.[cm]?js$/.test(imported) && !(imported in cache)) await evaluate(imported)
    }
    const module = await evaluate(file)
    return { value: await ((module as { default?: unknown }).default ?? module), files: [...files], packages }
  } catch (error) {
    throw error instanceof ConfigError ? error : new ConfigError({ file, message: messageOf(error) })
  }
}
