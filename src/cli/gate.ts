import type { Command } from 'commander'
import { updateBaselineOption, withExamples } from './options.ts'

export function addGate(program: Command): void {
  const command = program
    .command('gate')
    .description("judge a finished or merged run by the project's gates; spends nothing")
    .argument('[run]', "a run's folder, id or package; default: the latest")
    .addOption(updateBaselineOption())
    .option('--json', 'print the summary as JSON')
    .action(async (run: string | undefined, { json, updateBaseline }: { json?: boolean; updateBaseline?: boolean }) => {
      const { loadProject } = await import('../config/project.ts')
      const { chosenRun } = await import('../run/chosen-run.ts')
      const { judgeAgain } = await import('../results/judge-again.ts')
      const { printReport } = await import('./print-report.ts')
      const project = await loadProject(process.cwd())
      printReport(await judgeAgain(project, await chosenRun(run, 'records'), updateBaseline), json)
    })
  withExamples(command, 'aec gate merged', 'aec gate --update-baseline')
}
