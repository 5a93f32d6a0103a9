import type { Command } from 'commander'
import { concurrencyOption, withExamples } from './options.ts'

interface Flags {
  out: string
  suite?: string
  concurrency?: number
  json?: boolean
}

export function addScore(program: Command): void {
  const command = program
    .command('score')
    .description("score a run's stored work again with today's scorers; starts no agent")
    .argument('<run>', "a run's folder, id or package")
    .requiredOption('--out <dir>', 'where the new run goes')
    .option('--suite <file>', 'the suite whose scorers to use; default: the one that was run')
    .addOption(concurrencyOption())
    .option('--json', 'print the summary as JSON')
    .action(async (run: string, { json, ...flags }: Flags) => {
      const { loadProject } = await import('../config/project.ts')
      const { chosenRun } = await import('../run/chosen-run.ts')
      const { showProgress } = await import('../run/progress.ts')
      const { rescoreRun } = await import('../run/rescore/index.ts')
      const { printReport } = await import('./print-report.ts')
      const { stopSignal } = await import('./stop-signal.ts')
      const project = await loadProject(process.cwd())
      let hideProgress = (): void => {}
      const report = await rescoreRun(project, await chosenRun(run), {
        concurrency: project.config.concurrency,
        ...flags,
        signal: stopSignal(),
        onStart(progress) {
          hideProgress = showProgress(progress, process.stderr, process.stderr.isTTY && !process.env.CI)
        },
      }).finally(() => hideProgress())
      printReport(report, json)
    })
  withExamples(command, 'aec score latest --out regraded && aec compare latest regraded')
}
