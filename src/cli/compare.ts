import type { Command } from 'commander'
import { withExamples } from './options.ts'

export function addCompare(program: Command): void {
  const command = program
    .command('compare')
    .description('compare two runs, arm by arm and paired by task')
    .argument('<before>', "a run's folder, id or package")
    .argument('<after>', 'the run to compare with it')
    .option('--json', 'print the comparison as JSON')
    .action(async (before: string, after: string, { json }: { json?: boolean }) => {
      const { loadProject } = await import('../config/project.ts')
      const { findRun } = await import('../evidence/run-folder.ts')
      const { compareRuns, renderComparison } = await import('../report/compare.ts')
      const { root } = await loadProject(process.cwd())
      const comparison = compareRuns(findRun(root, before), findRun(root, after))
      console.log(json ? JSON.stringify(comparison, null, 2) : renderComparison(comparison))
    })
  withExamples(command, 'aec compare runs/monday latest')
}
