import { hash } from 'node:crypto'
import { join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { Bind } from '../contracts/isolation.ts'
import { writeFileSet } from './file-set.ts'
import type { Package } from './package.ts'
import { pathRewriter } from './path-rewriter.ts'

export interface Workspace {
  bind: Bind
  instruction: string
  /** Each file as it was staged. */
  staged: Map<string, { sha256: string; executable: boolean }>
}

/** Makes a fresh workspace that holds the package's environment and nothing else. */
export function stageWorkspace(pack: Package, { scratch, trial }: Context, name: string): Workspace {
  const bind: Bind = { host: join(scratch, name), at: pack.workdir, writable: true }
  const rewrite = pathRewriter(trial.suite.isolation, [bind])
  const written = writeFileSet(pack.staged, bind.host, rewrite)
  const staged: Workspace['staged'] = new Map()
  for (const [path, { sha256, executable }] of pack.staged) {
    const bytes = written.get(path)
    staged.set(path, { sha256: bytes ? hash('sha256', bytes) : sha256, executable })
  }
  return { bind, instruction: rewrite(pack.instruction), staged }
}
