import { join } from 'node:path'
import { REWARDS_FILE, readManifest } from '../evidence/run-folder.ts'
import { BufferedFile } from '../files/buffered-file.ts'
import { writeWhole } from '../files/write-whole.ts'
import { judgeRun, type Report } from '../results/judge-run.ts'
import { rewardsOf } from '../results/stored-rewards.ts'
import { MAX_INLINE_TRIALS, writePage } from './html.ts'
import { writeJunit } from './junit.ts'
import { renderMarkdown } from './markdown.ts'
import type { PageData } from './page-data.ts'
import { PageTally } from './page-tally.ts'

/** Writes a run's files from its records. */
export function writeReports(folder: string): Report {
  const records = new BufferedFile(join(folder, 'records.jsonl'))
  const page = new PageTally()
  const recorded: string[] = []
  const { report, suites } = judgeRun(folder, readManifest(folder), (suite, trial) => {
    if (trial.record) records.write(`${JSON.stringify(trial.record)}\n`)
    if (trial.record && recorded.length <= MAX_INLINE_TRIALS) recorded.push(trial.id)
    page.add(suite, trial)
  })
  records.close()
  writeJunit(join(folder, 'junit.xml'), suites)
  writeWhole(join(folder, 'summary.json'), `${JSON.stringify(report.summary, null, 2)}\n`)
  writeWhole(join(folder, 'summary.md'), renderMarkdown(report))
  writeWhole(join(folder, REWARDS_FILE), `${JSON.stringify(rewardsOf(report.manifest, suites))}\n`)
  writePage(folder, page.data(report.manifest, suites), recorded)
  return report
}

/** What the page shows of a run as it stands now. */
export function readPageData(folder: string): PageData {
  const page = new PageTally()
  const manifest = readManifest(folder)
  return page.data(manifest, judgeRun(folder, manifest, (suite, trial) => page.add(suite, trial)).suites)
}
