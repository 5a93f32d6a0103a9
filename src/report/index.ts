import { join } from 'node:path'
import { REWARDS_FILE, readManifest, writeWhole } from '../evidence/run-folder.ts'
import { BufferedFile } from '../files/buffered-file.ts'
import { judgeRun, type Report, readReport } from '../results/judge-run.ts'
import { rewardsOf } from '../results/stored-rewards.ts'
import { PageTally } from './html.ts'
import { writeJunit } from './junit.ts'
import { renderMarkdown } from './markdown.ts'
import type { PageData } from './page-data.ts'

/** Writes a run's files from its records. */
export function writeReports(folder: string): Report {
  const records = new BufferedFile(join(folder, 'records.jsonl'))
  const page = new PageTally()
  const { report, suites } = judgeRun(folder, readManifest(folder), (suite, trial) => {
    if (trial.record) records.write(`${JSON.stringify(trial.record)}\n`)
    page.add(suite, trial)
  })
  records.close()
  writeJunit(join(folder, 'junit.xml'), suites)
  writeWhole(join(folder, 'summary.json'), `${JSON.stringify(report.summary, null, 2)}\n`)
  writeWhole(join(folder, 'summary.md'), renderMarkdown(report))
  writeWhole(join(folder, REWARDS_FILE), `${JSON.stringify(rewardsOf(report.manifest, suites))}\n`)
  page.write(report)
  return report
}

/** What the page shows of a run as it stands now. */
export function readPageData(folder: string): PageData {
  const page = new PageTally()
  return page.data(readReport(folder, readManifest(folder), (suite, trial) => page.add(suite, trial)))
}
