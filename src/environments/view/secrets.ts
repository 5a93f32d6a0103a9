import { existsSync, lstatSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { ancestors, list, look, trace } from '../../files/paths.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'

const MAX_ENTRIES = 1_000_000
const SECRET_NAME = /^(\.git|\.aec|\.env.*)$/
/** Vite and jiti keep compiled copies of the user's config and worlds here. */
export const BUILD_CACHES: string[] = ['.cache', '.vite', '.vite-temp']

/** What no box may see below a folder: repositories, `.env` files, runs, task packages and sockets. */
export function secretsBelow(root: string): string[] {
  // A run may yet begin here.
  const secrets = [join(root, '.aec')]
  const folders = [root]
  let seen = 0
  for (const folder of folders) {
    if (basename(folder) === 'node_modules') {
      secrets.push(...BUILD_CACHES.map((name) => join(folder, name)))
      continue
    }
    const entries = list(folder)
    seen += entries.length
    if (seen > MAX_ENTRIES) {
      throw new InvalidTrial('staging_failed', `${root} holds over ${MAX_ENTRIES} files. Mount a smaller folder.`)
    }
    if (entries.some(({ name }) => name === 'task.toml' || name === 'manifest.json') && isTaskOrRun(folder)) {
      secrets.push(folder)
      continue
    }
    for (const entry of entries) {
      const path = `${folder}/${entry.name}`
      if (SECRET_NAME.test(entry.name) || entry.isSocket()) secrets.push(trace(path).real)
      else if (entry.isDirectory() && entry.name !== 'site-packages') folders.push(path)
    }
  }
  return secrets
}

/** True for a path in a repository's history, a run or a task package, or for an `.env` file. */
export function isInSecret(path: string): boolean {
  if (basename(path).startsWith('.env') && look(path)?.isFile()) return true
  return ancestors(path).some((folder) => /\/\.(git|aec)$/.test(folder) || isTaskOrRun(folder))
}

/** What we may read but others may not. An agent started by root owns /etc/shadow, even with no capabilities. */
export function privateBelow(folder: string): string[] {
  const groups = process.getgroups?.() ?? []
  return list(folder).flatMap((entry) => {
    const path = `${folder}/${entry.name}`
    if (entry.isSymbolicLink()) return []
    const stats = look(path, lstatSync)
    // Each cover slows the start of every sandbox, and an empty file has no more to hide than one yet to be made.
    if (stats?.size === 0 && stats.isFile()) return []
    // The host's variables, and so perhaps its keys, in a file that all may read.
    if (entry.name === 'environment' && entry.isFile()) return path
    if (stats && (stats.mode & 0o004) === 0)
      return stats.uid === process.getuid?.() || groups.includes(stats.gid) ? path : []
    return entry.isDirectory() ? privateBelow(path) : []
  })
}

export function isTaskOrRun(folder: string): boolean {
  if (existsSync(join(folder, 'task.toml'))) return true
  if (!existsSync(join(folder, 'trials'))) return false
  const manifest = join(folder, 'manifest.json')
  return look(manifest)?.isFile() === true && readFileSync(manifest).includes('aec.run-manifest/')
}
