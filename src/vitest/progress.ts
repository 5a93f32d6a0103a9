import type { Vitest } from 'vitest/node'
import { type Progress, showProgress } from '../run/progress.ts'

/** On a terminal Vitest redraws a summary of its own, so our line joins that. Elsewhere it is printed now and then. */
export function showProgressInVitest(progress: Progress, vitest: Vitest): () => void {
  const { reporters } = vitest as unknown as { reporters: { summary?: { createSummary?(): string[] } }[] }
  const summary = reporters.find((reporter) => reporter.summary?.createSummary)?.summary
  const original = summary?.createSummary
  if (!summary || !original) return showProgress(progress, vitest.logger.errorStream, false)
  summary.createSummary = () => [...original.call(summary), ` ${progress.line}`, '']
  return () => {
    summary.createSummary = original
  }
}
