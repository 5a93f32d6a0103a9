import type { BaseSequencer, TestProject, TestSpecification, Vitest } from 'vitest/node'
import { isHandWritten } from '../config/hand-written.ts'

/** Vitest shards by file. Every shard keeps all suites instead, and runs its share of their trials. */
export function shardByTrial(vitest: Vitest, project: TestProject): void {
  const { config } = vitest
  if (!config.shard) return
  config.passWithNoTests = true
  project.config.passWithNoTests = true
  const isSuite = (file: TestSpecification): boolean => file.project === project && !isHandWritten(file.moduleId)
  config.sequence.sequencer = class extends (config.sequence.sequencer as typeof BaseSequencer) {
    override async shard(files: TestSpecification[]): Promise<TestSpecification[]> {
      return [...files.filter(isSuite), ...(await super.shard(files.filter((file) => !isSuite(file))))]
    }
  }
}
