import { lstatSync } from 'node:fs'
import { basename, dirname, posix } from 'node:path'
import type { Score, Scorer, ScoringContext, Work } from '../contracts/scorer.ts'
import { onScorerThread, ScorerFailure } from './pool.ts'
import type { WorkspaceView } from './workspace-files.ts'

/** A scorer that a suite declares by name. It is a class, since a data set has some for each of its rows. */
export abstract class NamedScorer implements Scorer {
  readonly name: string
  readonly digest: string
  abstract readonly needsHealthCheck: boolean

  get ignoresSolution(): boolean {
    return true
  }

  constructor(name: string, digest: string) {
    this.name = name
    this.digest = digest
  }

  /** One that fails gives 0, so that an agent cannot leave a metric's mean by breaking its scorer. */
  async score(work: Work, context: ScoringContext): Promise<Score> {
    try {
      return await this.measure(work, context)
    } catch (error) {
      if (!(error instanceof ScorerFailure)) throw error
      const metrics = Object.fromEntries(this.metricNames().map((name) => [name, 0]))
      return {
        metrics,
        details: { [this.name]: { reason: error.message } },
        failure: `"${this.name}" ${error.message}`,
      }
    }
  }

  protected abstract measure(work: Work, context: ScoringContext): Promise<Score>

  protected metricNames(): string[] {
    return [this.name]
  }

  protected scoreOf(value: number, reason: string | null): Score {
    return { metrics: { [this.name]: value }, details: reason ? { [this.name]: { reason } } : null }
  }
}

/** The final text, or that of a file in the workspace. Null if there is no such file. */
export async function textOf(work: Work, file: string | undefined, context: ScoringContext): Promise<string | null> {
  if (file === undefined) return work.finalText ?? ''
  const { environment, signal } = context
  // Of an image, one file is copied where that will do.
  const copy = await environment.copyOut?.(posix.resolve(environment.pathOf(environment.workspace), file))
  if (copy === null) return null
  const isEnough = copy !== undefined && !lstatSync(copy).isSymbolicLink()
  const view = isEnough ? { host: dirname(copy), at: '/copy' } : await viewOf(context)
  return onScorerThread('readFile', [view, isEnough ? basename(copy) : environment.relocate(file)], signal)
}

export async function viewOf({ environment }: ScoringContext): Promise<WorkspaceView> {
  const at = environment.pathOf(environment.workspace)
  if (!environment.copyOut) return { host: environment.workspace.host, at }
  const copy = await environment.copyOut(at)
  return { host: copy && lstatSync(copy).isDirectory() ? copy : '', at }
}
