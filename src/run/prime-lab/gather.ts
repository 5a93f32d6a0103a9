// Copies all that a suite needs into one folder, which is a project by itself.
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import type { Suite } from '../../contracts/plan.ts'
import { ancestors, isWithin } from '../../files/paths.ts'
import { ownPath } from '../../input/own-package.ts'

const OWN_PARTS = ['package.json', 'LICENSE', 'dist', 'assets']
/** At the project's top: keys, runs and history, and packages, of which only those that it depends on are taken. */
const LEFT_OUT = /^(\.env(\..*)?|\.aec|\.git|\.npmrc|node_modules)(\/|$)/

export function gatherProject(root: string, suite: Suite, to: string): void {
  const isTaken = (path: string): boolean => isWithin(path, root) && !LEFT_OUT.test(relative(root, path))
  const wanted = new Set(
    [suite.file, join(root, 'package.json'), ...suite.dependencies].filter((path) => path !== null),
  )
  for (const path of wanted) {
    const isCovered = ancestors(dirname(path)).some((above) => wanted.has(above) && isTaken(above))
    if (isCovered || !isTaken(path) || !existsSync(path)) continue
    const copy = join(to, relative(root, path))
    mkdirSync(dirname(copy), { recursive: true })
    cpSync(path, copy, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter: isTaken })
  }
  const own = join(to, 'node_modules', 'vitest-aec')
  for (const part of OWN_PARTS) cpSync(ownPath(part), join(own, part), { recursive: true })
  const placed = new Map([[own, realpathSync(ownPath())]])
  copyDependencies(root, to, to, placed)
  copyDependencies(realpathSync(ownPath()), own, to, placed)
}

/** Each goes to the top, unless another version is there. `placed` has the source of each copy. */
function copyDependencies(source: string, copy: string, top: string, placed: Map<string, string>): void {
  const manifest = join(source, 'package.json')
  const { dependencies, optionalDependencies } = existsSync(manifest)
    ? JSON.parse(readFileSync(manifest, 'utf8'))
    : ({} as never)
  const below = (folder: string, name: string): string[] =>
    ancestors(folder).map((at) => join(at, 'node_modules', name))
  const copied = Object.keys({ ...dependencies, ...optionalDependencies }).flatMap((name) => {
    const found = below(source, name).find((folder) => existsSync(folder))
    const seen = below(copy, name).find((folder) => placed.has(folder))
    if (!found || (seen && placed.get(seen) === realpathSync(found))) return []
    const [real, target] = [realpathSync(found), join(seen ? copy : top, 'node_modules', name)]
    placed.set(target, real)
    cpSync(real, target, { recursive: true, filter: (path) => path !== join(real, 'node_modules') })
    return [[real, target] as const]
  })
  for (const [real, target] of copied) copyDependencies(real, target, top, placed)
}
