import type { Command } from 'commander'
import { withExamples } from './options.ts'
import { print } from './output.ts'

export function addCompare(program: Command): void {
  const command = program
    .command('compare')
    .description('compare two runs, arm by arm and paired by task')
    .argument('<before>', "a run's folder, id or package")
    .argument('<after>', 'the run to compare with it')
    .option('--json', 'print the comparison as JSON')
    .action(async (before: string, after: string, { json }: { json?: boolean }) => {
      const { chosenRun } = await import('../run/chosen-run.ts')
      const { renderComparison } = await import('../report/comparison-text.ts')
      const { compareRuns } = await import('../results/compare.ts')
      const comparison = compareRuns(await chosenRun(before, 'records'), await chosenRun(after, 'records'))
      print(json, comparison, renderComparison(comparison))
    })
  withExamples(command, 'aec compare runs/monday latest')
}
