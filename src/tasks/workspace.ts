import { hash } from 'node:crypto'
import { lstatSync, mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { Bind } from '../contracts/isolation.ts'
import { isWithin } from '../files/paths.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { writeFileSet } from './file-set.ts'
import { OUTSIDE } from './layout.ts'
import type { Package } from './package.ts'
import { pathRewriter } from './path-rewriter.ts'

export interface Workspace {
  bind: Bind
  outside: Bind[]
  instruction: string
  /** Each file as it was staged. */
  staged: Map<string, { sha256: string; executable: boolean }>
}

/** Makes a fresh workspace that holds the package's environment and nothing else. */
export function stageWorkspace(pack: Package, { scratch, trial }: Context, name: string): Workspace {
  if (pack.missing.length > 0) throw new InvalidTrial('staging_failed', pack.missing.join('\n'))
  const [bind, ...outside] = workspaceBinds(pack, join(scratch, name))
  const rewrite = pathRewriter(trial.suite.isolation, [bind, ...outside])
  const written = writeFileSet(pack.staged, bind.host, rewrite)
  const staged: Workspace['staged'] = new Map()
  for (const [path, { sha256, executable }] of pack.staged) {
    const bytes = written.get(path)
    staged.set(path, { sha256: bytes ? hash('sha256', bytes) : sha256, executable })
  }
  return { bind, outside, instruction: rewrite(pack.instruction), staged }
}

/** The workdir, then the folders outside it. Those are made again if the agent removed or replaced them. */
export function workspaceBinds({ workdir, outside }: Package, host: string): [Bind, ...Bind[]] {
  const makeFolder = (at: string): string => {
    let folder = host
    for (const name of (OUTSIDE + at).split('/')) {
      folder = join(folder, name)
      if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) continue
      rmSync(folder, { force: true })
      mkdirSync(folder, { recursive: true })
    }
    return folder
  }
  // The workdir is then mounted on this, and a file in its place would keep the verifier from starting.
  if (outside.some((at) => isWithin(workdir, at))) makeFolder(workdir)
  const others = outside.map((at) => ({ host: makeFolder(at), at, writable: true }))
  return [{ host, at: workdir, writable: true }, ...others]
}

/** The Dockerfile's variables and then `declared`, with PATH apart, since that goes in front of the host's. */
export function imageVariables(
  { env }: Package,
  rewrite: (text: string) => string,
  declared: Record<string, string>,
): { env: Record<string, string>; path: string[] } {
  const { PATH = '', ...others } = {
    ...Object.fromEntries(Object.entries(env).map(([name, value]) => [name, rewrite(value)])),
    ...declared,
  }
  return { env: others, path: PATH.split(':').filter(Boolean) }
}
