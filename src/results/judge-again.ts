import type { Project } from '../config/project.ts'
import { readManifest } from '../evidence/run-folder.ts'
import { applyCurrentGates } from '../gate/current-gates.ts'
import { plural } from '../text/format.ts'
import { type Report, readReport } from './judge-run.ts'

/** Judges a stored run by the gates that the project has now. The run's files stay as they are. */
export async function judgeAgain(project: Project, folder: string, update = false): Promise<Report> {
  const manifest = readManifest(folder)
  const notes = await applyCurrentGates(project, folder, manifest, update)
  const report = readReport(folder, manifest)
  for (const { name, arms, gate } of report.summary.suites) {
    const note = notes.get(name)
    if (note) gate?.notes.push(note)
    const missing = arms.reduce((sum, { not_run }) => sum + not_run, 0)
    if (!gate && missing > 0)
      report.failures.push({ name, message: `${plural(missing, 'trial')} of ${name} never ran` })
  }
  return report
}
