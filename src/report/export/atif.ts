import { join, relative } from 'node:path'
import type { JsonObject } from '../../contracts/json.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { metricsOf } from '../../evidence/atif/steps.ts'
import { writeAtif } from '../../evidence/atif/write.ts'
import { readManifest, readTrials } from '../../evidence/run-folder.ts'
import { trialFolder, trialPath } from '../../evidence/trial-id.ts'
import { ConfigError } from '../../input/errors.ts'

/** Writes an ATIF v1.8 document for each trial that has a record, laid out as in `trials/`. Gives their number. */
export function exportAtif(run: string, out: string): number {
  let count = 0
  for (const suite of readManifest(run).suites) {
    for (const { id, record } of readTrials(run, suite)) {
      if (!record) continue
      const file = join(trialFolder(run, id), 'trajectory.jsonl')
      const target = join(out, relative('trials', trialPath(id)), 'trajectory.json')
      const header = {
        sessionId: `${record.run_id}/${record.trial_id}`,
        agent: record.agent,
        fields: rootFields(record),
      }
      writeAtif(file, target, header, (line, fault) => {
        throw new ConfigError({ file, line, message: `is damaged: ${fault}` })
      })
      count++
    }
  }
  return count
}

function rootFields(record: TrialRecord): JsonObject {
  const { trial_id, run_id, suite, task, treatment, repetition, isolation, outcome, evaluation, usage, cuts } = record
  return {
    trajectory_id: trial_id,
    final_metrics: metricsOf(usage, 'total_'),
    notes: 'final_metrics covers the agent and all its subagents.',
    extra: {
      aec: { run_id, trial_id, suite, task, treatment, repetition, isolation, outcome, evaluation, usage, cuts },
    },
  }
}
