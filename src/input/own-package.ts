import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

const require = createRequire(import.meta.url)
const manifest: string = require.resolve('vitest-aec/package.json')

export const version: string = require(manifest).version

/** A file of this package, such as `assets/skills`, or `dist/src/…` for a program that is started by path. */
export function ownPath(...parts: string[]): string {
  return join(dirname(manifest), ...parts)
}
