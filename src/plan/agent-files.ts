import { join } from 'node:path'
import type { Bounds } from '../contracts/isolation.ts'
import type { Pin } from '../contracts/plan.ts'
import { importedFiles, isSource } from '../environments/installation/imports.ts'
import { installationOf } from '../environments/installation/index.ts'
import { editableSourcesOf } from '../environments/installation/runtime.ts'
import { look, trace } from '../files/paths.ts'
import { pin } from '../files/pins.ts'
import { lockFilesAbove } from './read-contents.ts'

interface AgentFiles {
  /** Its programs, what they import or name, and their lock files. */
  pins: Pin[]
  /** Its root, and the packages of the user's that it imports. */
  folders: string[]
  /** The real paths without which it cannot start. */
  needed: string[]
}

/** From the `files` and `programs` of an installation. */
export function findAgentFiles(files: string[], programs: string[], bounds: Bounds): AgentFiles {
  const { root, projects } = bounds
  const scripts = files.filter((file) => programs.includes(file))
  const installations = scripts.map((script) => installationOf(script, bounds))
  const locked = [
    ...scripts.filter((file) => /\.[cm]?[jt]s$/.test(file)),
    ...(root ? [join(root, 'package.json')] : []),
  ]
  const all = new Set([
    ...files,
    ...installations.flatMap(({ files }) => files),
    ...locked.flatMap(lockFilesAbove),
    ...programs.flatMap((program) => editableSourcesOf(program, projects)),
  ])
  const isFolder = (path: string): boolean => look(path)?.isDirectory() === true
  const imports = scripts
    .map((script) => trace(script).real)
    .flatMap((real) => (isSource(real) ? importedFiles(real, '') : []))
  const places = installations.flatMap(({ readable }) => readable.filter(isFolder))
  return {
    pins: [...all].filter((path) => !isFolder(path)).map((file) => pin(file)),
    folders: [...all].filter(isFolder),
    needed: [...programs, ...imports, ...places, ...(root ? [root] : [])].map((path) => trace(path).real),
  }
}
