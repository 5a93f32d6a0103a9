import { existsSync, readFileSync } from 'node:fs'
import { fileURLToPath, pathToFileURL } from 'node:url'
import type { Jiti } from 'jiti'

/** A statement at the start of a line, or else anything that looks like an import: a call, or minified code. */
const IMPORT =
  /^[ \t]*(?:import|export)\b(?:[\w\s$*{},]*?\bfrom)?\s*['"](.+?)['"]|\b(?:from|import|require)\s*(?:\(\s*)?['"`]([\w.@#/][^'"`\n]*)/gm
const PACKAGE = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/

/**
 * What a module imports, directly or not. jiti reports only the files that it transforms, and leaves JavaScript and
 * JSON to Node. Each local file comes after those that it imports, with whether it is certain to be loaded.
 */
export function findImports(entry: string, jiti: Jiti): { local: Map<string, boolean>; packages: string[] } {
  const seen = new Set([entry])
  const local = new Map<string, boolean>()
  const packages = new Set<string>()
  const visit = (file: string, isStatic: boolean): void => {
    if (!/\.[cm]?[jt]sx?$/.test(file)) return
    for (const { specifier, isStatement } of importsIn(readFileSync(file, 'utf8'))) {
      if (/^vitest-aec(\/|$)/.test(specifier)) continue
      const url = jiti.esmResolve(specifier, { parentURL: pathToFileURL(file), try: true })
      const found = url?.startsWith('file:') ? fileURLToPath(url) : null
      if (!found || seen.has(found) || !existsSync(found)) continue
      seen.add(found)
      const manifest = `${PACKAGE.exec(found)?.[0]}/package.json`
      if (PACKAGE.test(found)) {
        const { name, version } = existsSync(manifest)
          ? JSON.parse(readFileSync(manifest, 'utf8'))
          : { name: specifier, version: '' }
        packages.add(`${name}@${version}`)
      } else {
        visit(found, isStatic && isStatement)
        local.set(found, isStatic && isStatement)
      }
    }
  }
  if (existsSync(entry)) visit(entry, true)
  return { local, packages: [...packages].sort() }
}

/** The imports in JavaScript or TypeScript, found by pattern and not by running it. */
export function importsIn(source: string): { specifier: string; isStatement: boolean }[] {
  return [...source.replace(/^\uFEFF/, '').matchAll(IMPORT)].map(([, stated, other = '']) => ({
    specifier: stated ?? other,
    isStatement: stated !== undefined,
  }))
}
