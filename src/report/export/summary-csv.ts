import type { Estimate } from '../../contracts/summary.ts'
import { readReport } from '../../results/judge-run.ts'
import { CsvFile } from './csv-file.ts'

const TITLES = 'run_id suite agent treatment metric tag value tasks mean lower upper'.split(' ')

/** For each arm, a row for its reward, for each metric and for each value of a tag. Gives the number of trials. */
export function exportSummaryCsv(run: string, out: string): number {
  const { manifest, summary } = readReport(run)
  const file = new CsvFile(out, TITLES)
  let trials = 0
  for (const suite of summary.suites) {
    for (const arm of suite.arms) {
      const add = (names: (string | null)[], { tasks, mean, interval }: Estimate & { tasks?: number }): void =>
        file.add([
          manifest.run_id,
          suite.name,
          arm.agent,
          arm.treatment,
          ...names,
          tasks,
          mean,
          interval?.[0],
          interval?.[1],
        ])
      add([null, null, null], { ...arm, tasks: arm.pass_k[0]?.tasks ?? 0 })
      for (const [metric, estimate] of Object.entries(arm.metrics)) add([metric, null, null], estimate)
      for (const [tag, values] of Object.entries(arm.by_tag))
        for (const [value, estimate] of Object.entries(values)) add([null, tag, value], estimate)
      trials += arm.planned
    }
  }
  file.close()
  return trials
}
